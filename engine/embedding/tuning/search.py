"""The search over token budget and streams. It sees the hardware only through `measure`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median_low

from engine.embedding.tuned import Tuned

SMALLEST_BUDGET = 32
RUNGS_PER_DOUBLING = 4
SCOUTS = 5  # a doubling apart
FOLLOW_UPS = 2
BEHIND = 0.9  # once a number of streams falls below this share of the best, fewer still are not tried


@dataclass(frozen=True)
class Sample:
    tokens: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.tokens / self.seconds


Measure = Callable[[Tuned], Sample]
Rates = dict[Tuned, float]


@dataclass(frozen=True)
class Trial:
    setting: Tuned
    rate: float  # tokens a second
    score: float  # what it was ranked by


@dataclass(frozen=True)
class Finalist:
    setting: Tuned
    rate: float  # all its tokens over all its seconds
    jitter: float  # the gap between its two runs, as a share of that


@dataclass(frozen=True)
class Outcome:
    trials: tuple[Trial, ...]  # in the order measured
    finalists: tuple[Finalist, ...]  # the winner first

    @property
    def winner(self) -> Tuned:
        return self.finalists[0].setting


def ladder(cap: int) -> list[int]:
    """The budgets that the search chooses among: 32, 40, 48, 56, 64, 80 and so on, and the cap."""
    rungs, budget = [], SMALLEST_BUDGET
    while budget < cap:
        rungs.append(budget)
        budget += 2 ** (budget.bit_length() - 1) // RUNGS_PER_DOUBLING
    return [*rungs, cap]


def search(measure: Measure, centre: int, cap: int, profiles: Sequence[int]) -> Outcome:
    """Search budgets under the first number of streams, then try the best three under each of the others."""
    rungs, (first, *others) = ladder(cap), profiles
    rates: Rates = {}

    def test(budgets: Sequence[int], streams: int) -> None:
        for budget in budgets:
            rates[Tuned(budget, streams)] = measure(Tuned(budget, streams)).rate

    test(_scouts(rungs, centre), first)
    for _ in range(FOLLOW_UPS):
        test(_follow_up(rungs, rates), first)
    near = _neighbourhood(_ranked(rates)[0], rates)
    for streams in others:
        test([setting.token_budget for setting in near], streams)
        scores = {setting: _score(setting, rates) for setting in rates}
        if scores[Tuned(near[0].token_budget, streams)] < BEHIND * max(scores.values()):
            break
    trials = tuple(Trial(setting, rate, _score(setting, rates)) for setting, rate in rates.items())
    return Outcome(trials, _confirm(measure, _ranked(rates)[:2]))


def exact_grid(measure: Measure, budgets: Sequence[int], profiles: Sequence[int]) -> Outcome:
    """Given values may lie far apart, so each is ranked by its own rate."""
    settings = [Tuned(budget, streams) for streams in profiles for budget in budgets]
    rates = {setting: measure(setting).rate for setting in settings}
    trials = tuple(Trial(setting, rate, rate) for setting, rate in rates.items())
    return Outcome(trials, _confirm(measure, sorted(rates, key=rates.__getitem__, reverse=True)[:2]))


def _scouts(rungs: list[int], centre: int) -> list[int]:
    """Around the centre, moved inwards or drawn together where the ladder ends."""
    step = max(1, min(RUNGS_PER_DOUBLING, (len(rungs) - 1) // (SCOUTS - 1)))
    span = step * (SCOUTS - 1)
    middle = min(range(len(rungs)), key=lambda rung: abs(math.log(rungs[rung] / centre)))
    start = max(0, min(middle - span // 2, len(rungs) - 1 - span))
    return rungs[start : start + span + 1 : step]


def _follow_up(rungs: list[int], rates: Rates) -> list[int]:
    """A doubling further out if the leader is at an edge, else the middle of the wider gap beside it."""
    tested = sorted(rungs.index(setting.token_budget) for setting in rates)
    leader = rungs.index(_ranked(rates)[0].token_budget)
    if leader == tested[-1] < len(rungs) - 1:
        return [rungs[min(leader + RUNGS_PER_DOUBLING, len(rungs) - 1)]]
    if leader == tested[0] > 0:
        return [rungs[max(leader - RUNGS_PER_DOUBLING, 0)]]
    place = tested.index(leader)
    far = max(tested[max(0, place - 1) : place + 2], key=lambda rung: abs(rung - leader))
    return [rungs[(leader + far) // 2]] if abs(far - leader) > 1 else []


def _neighbourhood(setting: Tuned, rates: Rates) -> list[Tuned]:
    """It and the budgets on either side under the same streams; at an end, the three at that end."""
    row = sorted(
        (each for each in rates if each.streams == setting.streams), key=lambda each: each.token_budget
    )
    start = max(0, min(row.index(setting) - 1, len(row) - 3))
    return row[start : start + 3]


def _score(setting: Tuned, rates: Rates) -> float:
    """A median, so that one lucky or unlucky run decides nothing."""
    return median_low(rates[each] for each in _neighbourhood(setting, rates))


def _ranked(rates: Rates) -> list[Tuned]:
    return sorted(rates, key=lambda setting: (_score(setting, rates), rates[setting]), reverse=True)


def _confirm(measure: Measure, best: list[Tuned]) -> tuple[Finalist, ...]:
    """A-B-B-A, so that a machine that is warming up or getting busier favours neither."""
    runs: dict[Tuned, list[Sample]] = {setting: [] for setting in best}
    for setting in (*best, *reversed(best)):
        runs[setting].append(measure(setting))
    finalists = []
    for setting, (one, other) in runs.items():
        pooled = (one.tokens + other.tokens) / (one.seconds + other.seconds)
        finalists.append(Finalist(setting, pooled, abs(one.rate - other.rate) / pooled))
    return tuple(sorted(finalists, key=lambda finalist: finalist.rate, reverse=True))

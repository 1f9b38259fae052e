"""The latency curve, and the point where it turns from flat to linear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

SWEEP = (10, 50, 100, 200, 400, 600, 800, 1200, 1600, 2000)

RISEN = 1.5  # a curve has left its floor once it is this many times higher, which noise does not explain
SATURATED = 0.95  # of the sweep's best throughput
CLEARLY_BETTER = 0.5  # a bend must leave at most this share of a straight line's squared error


@dataclass(frozen=True)
class Point:
    tokens: int
    seconds: float
    mfu: float | None = None  # the model's FLOPs a second, as a share of the device's peak

    @property
    def tokens_per_second(self) -> float:
        return self.tokens / self.seconds


def sweep(latency: Callable[[int], float], cap: int) -> list[Point]:
    """Time the usual batch sizes, then keep doubling until two points have left the floor."""
    sizes = [tokens for tokens in SWEEP if tokens < cap] + ([cap] if cap <= SWEEP[-1] else [])
    points = [Point(tokens, latency(tokens)) for tokens in sizes]
    while points[-1].tokens < cap and _risen(points) < 2:
        tokens = min(cap, 2 * points[-1].tokens)
        points.append(Point(tokens, latency(tokens)))
    return points


def find_elbow(points: Sequence[Point]) -> int | None:
    """Fit a floor that bends into a slope. None if the curve stays flat or a straight line fits as well."""
    tokens = np.array([point.tokens for point in points], float)
    seconds = np.array([point.seconds for point in points])
    if len(points) < 4 or is_flat(points):
        return None
    bends = np.geomspace(tokens[1], tokens[-2], 400)  # a floor takes two points to show
    errors = [_fit_error(np.maximum(tokens - bend, 0), seconds) for bend in bends]
    if min(errors) >= CLEARLY_BETTER * _fit_error(tokens, seconds):
        return None
    return round(bends[np.argmin(errors)])


def is_flat(points: Sequence[Point]) -> bool:
    return not _risen(points)


def search_centre(points: Sequence[Point], elbow: int | None) -> int:
    """The elbow; failing that, the smallest batch that is about as quick per token as any."""
    best = max(point.tokens_per_second for point in points)
    return elbow or next(point.tokens for point in points if point.tokens_per_second >= SATURATED * best)


def _risen(points: Sequence[Point]) -> int:
    """How many of the last points stand above the floor; a spike earlier on does not count."""
    floor = min(point.seconds for point in points)
    return next(count for count, point in enumerate(reversed(points)) if point.seconds < RISEN * floor)


def _fit_error(x: np.ndarray, y: np.ndarray) -> float:
    """Of y = a + bx, in relative terms: otherwise the largest batches would decide everything."""
    terms = np.column_stack([np.ones_like(x), x]) / y[:, None]
    fitted = terms @ np.linalg.lstsq(terms, np.ones_like(y), rcond=None)[0]
    return float(np.sum((fitted - 1) ** 2))

"""A short name for each topic, from the words that its keywords share and other topics lack."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from engine.planning.terms import STOP_WORDS, find_terms, replaced

CANDIDATES = 6  # a topic; the later ones are reached when earlier names are taken
SAMPLE = 60  # keywords a topic, for spelling and word order
BY_LENGTH = np.array([0, 1, 1.6, 1.7])  # "banana bread" says more than "banana", though it is rarer
MOST_WORDS = 4
_NOISE = r"""[?!,;"()]|(?:^| )(?:does|near me|uk|usa)(?: |$)"""

Keyword = dict[str, str]  # its words in order: the spelling of each stem


def stemmed(texts: pd.Series) -> pd.Series:
    """Lower case, and without the English plural or possessive."""
    return replaced(texts.str.lower(), r"(\S\S[^s\s'’])['’]?s( |$)", r"\1\2")


def name_topics(texts: pd.Series, topics: np.ndarray, votes: np.ndarray, pillars: list[str]) -> list[str]:
    """Distinct names. Each text has a topic and a vote, and each topic its pillar's name to fall back on.

    Low-numbered topics choose first.
    """
    spelt = replaced(texts.str.lower(), _NOISE, " ").str.strip()
    stems = stemmed(spelt)
    candidates = _candidates(stems, topics, votes, len(pillars))

    samples: list[list[Keyword]] = [[] for _ in pillars]
    order = np.argsort(-votes, kind="stable")
    for topic, stem, text in zip(
        topics[order], stems.iloc[order].tolist(), spelt.iloc[order].tolist(), strict=True
    ):
        if len(samples[topic]) < SAMPLE:
            samples[topic].append(dict(zip(stem.split(), text.split(), strict=True)))

    taken: dict[str, str] = {}
    for terms, sample, pillar in zip(candidates, samples, pillars, strict=True):
        numbered = (f"{pillar} ({copy})" for copy in range(2, len(pillars) + 2))
        names = chain(_phrases(terms, sample), [pillar, f"More {pillar}"], numbered)
        name = next(name for name in names if name.casefold() not in taken)
        taken[name.casefold()] = name[:1].upper() + name[1:]
    return list(taken.values())


def _candidates(stems: pd.Series, topics: np.ndarray, votes: np.ndarray, count: int) -> list[list[list[str]]]:
    """Each topic's most telling terms, best first, as lists of stems."""
    terms = find_terms(stems)
    useful = (terms.whole & terms.texts.str.contains(r"[^\d\s.&+/:-]").to_numpy())[terms.ids]
    owners = terms.owners[useful]
    codes, pairs = pd.factorize(terms.ids[useful] * count + topics[owners])
    ids, topic = np.divmod(pairs, count)
    held = np.bincount(codes, votes[owners], len(pairs))
    cover = held / np.bincount(topics, votes)[topic]
    score = cover * (held / terms.totals(votes)[ids]) ** 0.5 * BY_LENGTH[terms.lengths[ids]]

    order = np.flatnonzero((np.bincount(codes, minlength=len(pairs)) > 1) & (cover > 0.1))
    order = order[np.lexsort((ids[order], -score[order].round(9), topic[order]))]
    order = order[np.arange(len(order)) - np.searchsorted(topic[order], topic[order]) < CANDIDATES]
    candidates: list[list[list[str]]] = [[] for _ in range(count)]
    for number, term in zip(topic[order], terms.texts.iloc[ids[order]].tolist(), strict=True):
        candidates[number].append(term.split())
    return candidates


def _phrases(terms: list[list[str]], sample: list[Keyword]) -> Iterator[str]:
    """Such as "wool & cotton socks": a term, a partner for what it leaves out, and a word that most share."""
    counts = Counter(stem for keyword in sample for stem in keyword if stem not in STOP_WORDS)
    shared = [stem for stem, count in counts.most_common(3) if count > len(sample) / 2]
    for term in terms:
        if not (holders := _holding(term, sample)):
            continue
        name, used = _spelt(term, holders), {*term}
        if len(holders) < len(sample) / 2:
            rest = [keyword for keyword in sample if not used <= keyword.keys()]
            for other in (
                [stem for stem in each if stem not in shared and stem not in STOP_WORDS] for each in terms
            ):
                found = _holding(other, rest) if other and _unlike(term, other) else []
                if len(found) >= max(2, len(sample) / 6) and len(used) + len(other) < MOST_WORDS:
                    partner = _spelt(other, found)
                    name = f"{partner} & {name}" if term[-1] in shared else f"{name} & {partner}"
                    used.update(other)
                    break
        if len(used) < MOST_WORDS - 1:
            name = _widened(name, term, [stem for stem in shared if stem not in used], holders)
        yield name


def _widened(name: str, term: list[str], words: list[str], holders: list[Keyword]) -> str:
    """Add a word on the side where searchers put it, if they ever put it next to the term."""
    beside: Counter[tuple[str, bool]] = Counter()
    for keyword in holders:
        stems = list(keyword)
        for at, follows in ((stems.index(term[-1]) + 1, True), (stems.index(term[0]) - 1, False)):
            if 0 <= at < len(stems) and stems[at] in words:
                beside[keyword[stems[at]], follows] += 1
    if not beside:
        return name
    word, follows = beside.most_common(1)[0][0]
    return f"{name} {word}" if follows else f"{word} {name}"


def _unlike(term: list[str], other: list[str]) -> bool:
    """So that no topic is called "running & runners"."""
    return {stem[:4] for stem in term}.isdisjoint(stem[:4] for stem in other)


def _holding(term: list[str], sample: list[Keyword]) -> list[Keyword]:
    stems = {*term}
    return [keyword for keyword in sample if stems <= keyword.keys()]


def _spelt(term: list[str], holders: list[Keyword]) -> str:
    return Counter(" ".join(keyword[stem] for stem in term) for keyword in holders).most_common(1)[0][0]

"""Keep-apart rules and the maximum cluster size."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from engine.clustering.words import run_together, stem, words

if TYPE_CHECKING:
    from engine.clustering.features import Features


def rule_marks(texts: Sequence[str], keep_apart: Sequence[Sequence[str]]) -> np.ndarray:
    """Which term of each rule a keyword holds, or -1.

    A keyword with several ("socks for men and women") gets a number past the rule's last term, which it
    shares only with keywords that hold the same ones.
    """
    marks = np.full((len(texts), len(keep_apart)), -1, np.int32)
    rules = [_Rule(terms) for terms in keep_apart]
    if rules:
        openings = set().union(*(rule.openings for rule in rules))
        for row, text in enumerate(texts):
            spelt = words(text)
            stems = list(map(stem, spelt))
            if not openings.isdisjoint(stems):
                marks[row] = [rule.mark(spelt, stems) for rule in rules]
    return marks


def clash(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether marks, line by line, hold different terms of any one rule."""
    return ((first != second) & (first >= 0) & (second >= 0)).any(-1)


def enforce(features: "Features", labels: np.ndarray) -> np.ndarray:
    """Split the groups that break a rule, along their weakest links, into parts that do not."""
    from engine.clustering.hierarchy import divide  # the hierarchy itself is built on these rules

    rows = np.flatnonzero(labels >= 0)
    groups = np.unique(labels[rows], return_inverse=True)[1]
    broken = np.bincount(groups) > (features.similarity.max_size or len(rows))
    for marks in features.marks[rows].T:
        highest = np.full(len(broken), -1, np.int32)
        np.maximum.at(highest, groups, marks)
        broken[groups[(marks >= 0) & (marks != highest[groups])]] = True
    if not broken.any():
        return labels
    parts = groups.astype(np.int64)
    inside = broken[groups]
    parts[inside] = len(broken) + divide(features, rows[inside], groups[inside])
    enforced = labels.astype(np.int32)
    enforced[rows] = np.unique(parts, return_inverse=True)[1]
    return enforced


class _Rule:
    def __init__(self, terms: Sequence[str]) -> None:
        self._count = len(terms)
        self._spelt: dict[str, int] = {}  # tried first, so that "glass | glasses" can be a rule
        self._stemmed: dict[str, int] = {}
        self._mixtures: dict[frozenset[int], int] = {}
        for number, term in enumerate(terms):
            if spelt := words(term):
                whole = run_together(spelt)
                self._spelt.setdefault(whole, number)
                for form in (run_together(map(stem, spelt)), stem(whole), stem(whole + "s")):
                    self._stemmed.setdefault(form, number)
        starts = {form[:end] for form in (*self._spelt, *self._stemmed) for end in range(1, len(form) + 1)}
        self.openings = starts | set(map(stem, starts))

    def mark(self, spelt: list[str], stems: list[str]) -> int:
        held = set()
        start = 0
        while start < len(spelt):
            resume, term = start + 1, None
            for end in range(start + 1, len(spelt) + 1):
                exact, loose = run_together(spelt[start:end]), run_together(stems[start:end])
                if exact not in self.openings and loose not in self.openings:
                    break
                number = self._spelt.get(exact, self._stemmed.get(loose))
                if number is not None:  # the longest match wins: "new york" is not "york"
                    resume, term = end, number
            if term is not None:
                held.add(term)
            start = resume
        if len(held) > 1:
            return self._mixtures.setdefault(frozenset(held), self._count + len(self._mixtures))
        return held.pop() if held else -1

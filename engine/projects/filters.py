"""Which keywords are in sight. A filter hides keywords; it never changes who clusters with whom."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.projects.terms import holding

PRESENCES = ("new", "kept", "absent")


@dataclass(frozen=True)
class Filter:
    keep_terms: tuple[str, ...] = ()  # a keyword needs one of these
    drop_terms: tuple[str, ...] = ()
    ranges: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)  # ends included
    sources: tuple[str, ...] = ()  # file names; a keyword needs one of them
    drop_sources: tuple[str, ...] = ()
    questions: bool | None = None  # True keeps only questions, False drops them
    brand: bool | None = None
    presence: tuple[str, ...] = ()

    @property
    def active(self) -> bool:
        return self != Filter()


def passing(keywords: pd.DataFrame, sources: Mapping[str, np.ndarray], wanted: Filter) -> np.ndarray:
    """An unknown figure is not zero, so it fails a lower bound above zero and passes any upper bound."""
    passed = np.ones(len(keywords), bool)
    if wanted.keep_terms:
        passed &= holding(keywords["key"], wanted.keep_terms)
    passed &= ~holding(keywords["key"], wanted.drop_terms)
    for metric, (low, high) in wanted.ranges.items():
        if metric not in keywords:
            continue
        values = keywords[metric].to_numpy(float)
        if low:
            passed &= values >= low
        if high is not None:
            # A keyword without a position does not rank, so it is not "in the top ten".
            passed &= values <= high if metric == "position" else ~(values > high)
    if wanted.sources:
        passed &= _from(sources, wanted.sources, len(keywords))
    passed &= ~_from(sources, wanted.drop_sources, len(keywords))
    for column, choice in (("question", wanted.questions), ("brand", wanted.brand)):
        if choice is not None:
            passed &= keywords[column].to_numpy() == choice
    if wanted.presence and "presence" in keywords:
        passed &= keywords["presence"].isin(wanted.presence).to_numpy()
    elif wanted.presence:  # in the first period, every keyword is new
        passed &= "new" in wanted.presence
    return passed


def _from(sources: Mapping[str, np.ndarray], names: tuple[str, ...], count: int) -> np.ndarray:
    found = np.zeros(count, bool)
    for name in names:
        if name in sources:
            found[sources[name]] = True
    return found

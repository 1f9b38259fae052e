"""Keyword Planner's close variants: spellings to which it gives one shared volume."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np
import pandas as pd

from engine.importing.groups import Groups

_BID = re.compile(r"(?i)\bbid\b|gebot|enchère|puja|\blance\b|offerta|\bbod\b|stawka|nabídka|ставка|入札")
_MONTH = re.compile(r"(?i)^[^:]+: ?\D*\d{4}")  # "Searches: Jan 2025"
_FILLER = re.compile(
    "an?|the|for|of|in|on|at|to|and|with|de[rs]?|du|l[ae]s?|el|los|en|para|pour|die?|das|fur|und|per"
)
_ALIKE = 0.8  # of the letters, in order: a misspelling or another ending, but not another word
_LARGEST_COMPARED = 40  # more rows than this with the same figures is coincidence


def variant_groups(keys: pd.Series, volumes: np.ndarray, others: pd.DataFrame) -> pd.Series:
    """Each row's group, named by one of its keywords; unknown for a keyword that has no variant."""
    bids = others[[name for name in others if _BID.search(name)]]
    months = others[[name for name in others if _MONTH.match(name)]]
    figures = Groups(volumes, *(column for part in (bids, months) for _, column in part.items()))
    rows = np.flatnonzero((volumes > 0) & (figures.sizes()[figures.codes] > 1))
    rows = rows[np.argsort(figures.codes[rows], kind="stable")]
    # Thousands of keywords share a volume of 50; bids or a varied year are a fingerprint.
    series = np.sort(months.select_dtypes("number").to_numpy(float), axis=1)
    distinctive = bids.notna().any(axis=1).to_numpy() | ((np.diff(series, axis=1) > 0).sum(axis=1) >= 3)
    texts = keys.tolist()
    names: list[str | None] = [None] * len(texts)
    for alike in np.split(rows, np.flatnonzero(np.diff(figures.codes[rows])) + 1) if len(rows) else ():
        named = _close_variants(sorted({texts[row] for row in alike}), bool(distinctive[alike[0]]))
        for row in alike:
            names[row] = named.get(texts[row])
    return pd.Series(names, dtype="str")


def _close_variants(keys: Sequence[str], distinctive: bool) -> dict[str, str]:
    parents = list(range(len(keys)))

    def root(index: int) -> int:
        while parents[index] != index:
            index = parents[index]
        return index

    def join(a: int, b: int) -> None:
        low, high = sorted((root(a), root(b)))
        parents[high] = low

    forms = [_forms(key) for key in keys]
    seen: dict[str, int] = {}
    for index, pair in enumerate(forms):
        for form in pair:
            join(index, seen.setdefault(form, index))
    if distinctive and len(keys) <= _LARGEST_COMPARED:
        for a, b in combinations(range(len(keys)), 2):
            if root(a) != root(b) and _nearly(forms[a], forms[b]):
                join(a, b)
    roots = [root(index) for index in range(len(keys))]
    sizes = np.bincount(roots)
    return {key: keys[first] for key, first in zip(keys, roots, strict=True) if sizes[first] > 1}


def _forms(key: str) -> tuple[str, str]:
    """The wording without accents, plurals or filler words: run together, and in any order."""
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFD", key))
    words = re.findall(r"[^\s\-_.,/&:;!?]+", plain) or [plain]
    stems = [_singular(word) for word in words if not _FILLER.fullmatch(word)] or words
    return "".join(stems), " ".join(sorted(stems))


def _singular(word: str) -> str:
    return re.sub(r"(?:ies|ie|y|es|e|(?<!s)s)$", "", word) if len(word) > 3 else word


def _nearly(a: tuple[str, str], b: tuple[str, str]) -> bool:
    if re.findall(r"\d+", a[1]) != re.findall(r"\d+", b[1]):
        return False
    return any(SequenceMatcher(None, x, y).ratio() >= _ALIKE for x, y in zip(a, b, strict=True))

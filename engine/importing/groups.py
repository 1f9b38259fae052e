"""Rows that repeat one another, and the ways their values combine."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.importing.table import SOURCE_SEPARATOR
from engine.importing.text_columns import first_of_each, first_rows


class Groups:
    """Rows with equal values in the given columns. Groups are numbered in first-seen order."""

    def __init__(self, first: "pd.Series | np.ndarray | Groups", *others: pd.Series | np.ndarray) -> None:
        codes, count = (first.codes, first.count) if isinstance(first, Groups) else _numbered(first)
        for column in others:
            more, kinds = _numbered(column)
            codes, count = _numbered(codes * kinds + more)
        self.codes: np.ndarray = codes
        self.count: int = count
        self.repeats = len(codes) - count

    @cached_property
    def firsts(self) -> np.ndarray:
        return first_of_each(self.codes)

    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=self.count)

    def first(self, column: pd.Series, among: np.ndarray | None = None) -> pd.Series:
        """The first known value of each group, optionally from only some rows."""
        known = column.notna().to_numpy()
        rows = np.flatnonzero(known if among is None else known & among)
        if len(rows) == len(column):
            return column.take(self.firsts).reset_index(drop=True)
        chosen = np.full(self.count, len(column))
        np.minimum.at(chosen, self.codes[rows], rows)
        return pd.Series(column.array.take(np.where(chosen == len(column), -1, chosen), allow_fill=True))

    def total(self, values: np.ndarray) -> np.ndarray:
        """Unknown only where every row is."""
        unknown = np.isnan(values)
        if not unknown.any():
            return np.bincount(self.codes, values, self.count).astype(float).round(9)
        totals = np.bincount(self.codes, np.where(unknown, 0, values), self.count)
        totals[np.bincount(self.codes[~unknown], minlength=self.count) == 0] = np.nan
        return totals.round(9)  # 0.1 + 0.2 should read 0.3 in a sheet

    def largest(self, values: np.ndarray) -> np.ndarray:
        largest = np.full(self.count, np.nan)
        np.fmax.at(largest, self.codes, values)
        return largest

    def leaders(self, values: np.ndarray) -> np.ndarray:
        """Which rows hold their group's largest value; all of them where none is known."""
        best = self.largest(values)[self.codes]
        return (values == best) | np.isnan(best)

    def position(self, positions: np.ndarray, impressions: np.ndarray | None) -> np.ndarray:
        """Averaged by impressions where there are any, as Search Console does; otherwise the best."""
        best = -self.largest(-positions)
        if impressions is None:
            return best
        weights = np.where(np.isnan(positions), np.nan, impressions)
        totals = self.total(weights)
        averaged = (totals > 0) & (self.sizes() > 1)
        return np.divide(self.total(positions * weights), totals, out=best, where=averaged)

    def sources(self, column: pd.Series) -> pd.Series:
        """Every file that a group's rows came from, each named once."""
        if (column == column.iloc[0]).all():
            return column.iloc[: self.count].reset_index(drop=True)
        codes, names = pd.factorize(column)
        mixes, labels = np.zeros(self.count, np.int64), [""]
        for code, name in enumerate(names):
            members = self.codes[codes == code]
            changed, before = pd.factorize(mixes[members])
            mixes[members] = changed + len(labels)
            labels += [_with_source(labels[mix], name) for mix in before]
        return pd.Series(pd.array(labels, dtype="str").take(mixes))


def _numbered(column: pd.Series | np.ndarray) -> tuple[np.ndarray, int]:
    if (
        isinstance(column, pd.Series) and column.name == "key" and len(column)
    ):  # mostly distinct, never missing
        keys = pa.array(column, pa.large_string())
        firsts = first_rows(keys.combine_chunks() if isinstance(keys, pa.ChunkedArray) else keys)
        new = firsts == np.arange(len(firsts))
        return firsts if new.all() else (np.cumsum(new) - 1)[firsts], int(np.count_nonzero(new))
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return codes, len(distinct)


def _with_source(sources: str, more: str) -> str:
    names = f"{sources}{SOURCE_SEPARATOR}{more}".split(SOURCE_SEPARATOR)
    return SOURCE_SEPARATOR.join(dict.fromkeys(filter(None, names)))

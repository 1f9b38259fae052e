"""Rows that repeat one another, and the ways their values combine."""

import numpy as np
import pandas as pd

from engine.importing.table import SOURCE_SEPARATOR


class Groups:
    """Rows with equal values in the given columns. Groups are numbered in first-seen order."""

    def __init__(self, *columns: pd.Series | np.ndarray) -> None:
        codes, distinct = pd.factorize(columns[0], use_na_sentinel=False)
        for column in columns[1:]:
            more, values = pd.factorize(column, use_na_sentinel=False)
            codes, distinct = pd.factorize(codes * len(values) + more)
        self.codes: np.ndarray = codes
        self.count = len(distinct)
        self.repeats = len(codes) - self.count
        self.firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))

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
        known = ~np.isnan(values)
        totals = np.bincount(self.codes, np.where(known, values, 0), self.count).astype(float)
        totals[np.bincount(self.codes[known], minlength=self.count) == 0] = np.nan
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
        codes, names = pd.factorize(column)
        mixes, labels = np.zeros(self.count, np.int64), [""]
        for code, name in enumerate(names):
            members = self.codes[codes == code]
            changed, before = pd.factorize(mixes[members])
            mixes[members] = changed + len(labels)
            labels += [_with_source(labels[mix], name) for mix in before]
        return pd.Series(pd.array(labels, dtype="str").take(mixes))


def _with_source(sources: str, more: str) -> str:
    names = f"{sources}{SOURCE_SEPARATOR}{more}".split(SOURCE_SEPARATOR)
    return SOURCE_SEPARATOR.join(dict.fromkeys(filter(None, names)))

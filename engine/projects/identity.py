"""Which keyword heads each cluster, and which id and name the cluster carries.

A keyword's permanent id is its row plus one. Groups here are any non-negative number per row; -1 is none.
"""

from collections.abc import Container, Iterable

import numpy as np
import pandas as pd

from engine.clustering.cohesion import centrality
from engine.clustering.features import Features


def keyword_ranks(weights: np.ndarray, texts: pd.Series) -> np.ndarray:
    """Heaviest first, then shortest, then oldest."""
    ranks = np.empty(len(weights), np.int32)
    ranks[np.lexsort((texts.str.len().to_numpy(), -weights))] = np.arange(len(weights))
    return ranks


def head_rows(
    groups: np.ndarray, weights: np.ndarray, ranks: np.ndarray, features: Features, preferred: np.ndarray
) -> pd.Series:
    """Each group's head, by group: a preferred row, else the heaviest, else the most central of those."""
    rows = np.flatnonzero(groups >= 0)
    claim = pd.Series(np.where(preferred, np.inf, weights)[rows])
    rows = rows[(claim == claim.groupby(groups[rows]).transform("max")).to_numpy()]
    tied = np.flatnonzero((np.bincount(groups[rows]) > 1) & (np.bincount(groups[groups >= 0]) > 2))
    closeness = np.zeros(len(groups))
    if len(tied):
        # Rounded, so that the last bits of a sum cannot decide a name.
        closeness = np.nan_to_num(centrality(features, np.where(np.isin(groups, tied), groups, -1))).round(4)
    rows = rows[np.lexsort((ranks[rows], -closeness[rows], groups[rows]))]
    found, first = np.unique(groups[rows], return_index=True)
    return pd.Series(rows[first], found)


def inherited_ids(groups: np.ndarray, earlier: np.ndarray, reserved: Iterable[int]) -> pd.Series:
    """Pass each earlier id to the group that overlaps it most, by group. No id is passed twice."""
    pairs = pd.DataFrame({"group": groups[: len(earlier)], "id": earlier})
    pairs = pairs[(pairs["group"] >= 0) & (pairs["id"] >= 0) & ~pairs["id"].isin(list(reserved))]
    # Of two equal overlaps, the one holding the keyword that the id came from wins.
    pairs["overlap"] = 1 + 0.5 * (pairs.index + 1 == pairs["id"])
    overlaps = pairs.groupby(["group", "id"], as_index=False)["overlap"].sum()
    overlaps = overlaps.sort_values(["overlap", "id"], ascending=[False, True], kind="stable")
    passed = [overlaps[:0]]
    while len(overlaps):
        won = overlaps[~overlaps["group"].duplicated() & ~overlaps["id"].duplicated()]
        passed.append(won)
        overlaps = overlaps[~overlaps["group"].isin(won["group"]) & ~overlaps["id"].isin(won["id"])]
    return pd.concat(passed).set_index("group")["id"]


def fresh_ids(groups: np.ndarray, heads: pd.Series, ranks: np.ndarray, taken: np.ndarray) -> pd.Series:
    """Ids for the groups in `heads`: the head's own, else the next member's that nothing else has."""
    ids = heads + 1
    clashing = ids.index[ids.isin(taken)]
    if len(clashing):
        rows = np.flatnonzero(np.isin(groups, clashing))
        rows = rows[~np.isin(rows + 1, taken)]
        rows = rows[np.argsort(ranks[rows])]
        found, first = np.unique(groups[rows], return_index=True)
        ids[found] = rows[first] + 1
        homeless = clashing.difference(found)
        ids[homeless] = unused_ids(np.concatenate([taken, ids]), len(homeless))
    return ids


def unused_ids(taken: np.ndarray, count: int) -> np.ndarray:
    return np.setdiff1d(np.arange(1, len(taken) + count + 1), taken)[:count]


def distinct_name(name: str, folded_names: Container[str]) -> str:
    copy, candidate = 1, name
    while candidate.casefold() in folded_names:
        copy += 1
        candidate = f"{name} ({copy})"
    return candidate

"""The clusters that a map shows at its own threshold. assets/map/cut.js does the same in the browser."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.settings import scaled
from engine.mapping.data import EXCLUDED, FOLLOW, MapData


@dataclass(frozen=True, eq=False)
class Shown:
    rows: np.ndarray  # the rows that are drawn, by rank
    labels: np.ndarray  # by row: a cluster's place in the arrays below, or -1
    leaders: np.ndarray  # each cluster's visible row of lowest rank, which gives it its colour
    heads: np.ndarray  # the row that gives it its name
    totals: np.ndarray


def shown_rows(data: MapData) -> np.ndarray:
    """True for each row that passes the filter and is not excluded."""
    return np.asarray(data.visible, bool) & (data.overrides != EXCLUDED)


def shown_clusters(data: MapData) -> Shown:
    groups = _groups(data)
    by_rank = np.argsort(data.ranks, kind="stable")
    rows = by_rank[shown_rows(data)[by_rank]]
    members = rows[groups[rows] >= 0]
    _, firsts, places = np.unique(groups[members], return_index=True, return_inverse=True)
    labels = np.full(len(groups), -1)
    labels[members] = places
    heads = members[firsts]
    chosen = np.asarray(data.heads, int)
    chosen = chosen[labels[chosen] >= 0]
    heads[labels[chosen]] = chosen
    totals = np.bincount(places, np.nan_to_num(data.shares[members]))
    return Shown(rows, labels, members[firsts], heads, totals)


def name_of(data: MapData, head: int) -> str:
    return data.edited_names.get(int(data.overrides[head]), data.texts[head])


def _groups(data: MapData) -> np.ndarray:
    if data.groups is None:
        groups = np.empty(len(data.order), np.int64)
        groups[data.order] = np.cumsum(data.joins < scaled(data.threshold))
    else:
        groups = data.groups.astype(np.int64)
    spare = groups.max(initial=0) + 1
    following = (data.overrides == FOLLOW) & (groups >= 0)
    sizes = np.bincount(groups[following], minlength=spare)
    kept = following & (sizes[groups] >= data.min_size)
    return np.select([kept, data.overrides >= 0], [groups, spare + data.overrides], -1)

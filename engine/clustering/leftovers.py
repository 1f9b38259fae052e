"""Attaches the keywords of groups under the minimum size to the nearest cluster."""

import numpy as np

from engine.clustering.features import Features
from engine.clustering.hierarchy import LOWEST, Hierarchy
from engine.clustering.homes import Homes, Offers, find_homes
from engine.clustering.rules import clash


def attach_leftovers(
    features: Features, hierarchy: Hierarchy, groups: np.ndarray, min_size: int
) -> np.ndarray:
    """A keyword stays out if it is unreadable, resembles no cluster, or the rules close all those near it."""
    clustered = np.bincount(groups)[groups] >= min_size
    rows = np.flatnonzero(~clustered & features.readable)
    targets = clustered & features.readable
    if not len(rows) or not targets.any():
        return groups
    homes = find_homes(features, np.where(targets, groups, -1))
    # A keyword's neighbours may all be leftovers too; the hierarchy knows what lies beyond them.
    near = np.hstack([features.neighbours[rows], _beside_in_tree(hierarchy, targets, rows)])
    joining, clusters = _accepted(homes, homes.offers(rows, near))
    attached = groups.copy()
    attached[joining] = homes.ids[clusters]
    return attached


def _beside_in_tree(hierarchy: Hierarchy, clustered: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The clustered keywords just before and after each row in tree order."""
    positions = np.argsort(hierarchy.order)
    taken = np.flatnonzero(clustered[hierarchy.order])
    after = np.searchsorted(taken, positions[rows])
    return hierarchy.order[taken[(after[:, None] + [-1, 0]).clip(0, len(taken) - 1)]]


def _accepted(homes: Homes, offers: Offers) -> tuple[list[int], list[int]]:
    """Closest first, since each keyword that joins takes a seat and may bring a keep-apart term."""
    features = homes.features
    seats = ((features.similarity.max_size or features.count) - homes.sizes).tolist()
    held = homes.marks.copy()
    marked = set(np.nonzero(features.marks >= 0)[0].tolist())
    order = np.argsort(-offers.similarity, kind="stable")
    order = order[offers.similarity[order] >= LOWEST]
    chosen: dict[int, int] = {}
    for row, cluster in zip(offers.rows[order].tolist(), offers.clusters[order].tolist(), strict=True):
        if row in chosen or seats[cluster] < 1:
            continue
        if row in marked:
            if clash(held[cluster], features.marks[row]):
                continue
            held[cluster] = np.maximum(held[cluster], features.marks[row])
        seats[cluster] -= 1
        chosen[row] = cluster
    return list(chosen), list(chosen.values())

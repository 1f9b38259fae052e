"""The tree of merges that is built once and then cut at any threshold."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.arrays import listed_pairs
from engine.clustering.features import Features
from engine.clustering.linkage import Forest, Links
from engine.clustering.neighbours import search
from engine.clustering.settings import SCALE, scaled
from engine.progress import Progress, silent

LOWEST = 0.2
_STAGE = "Grouping keywords"
_FLOORS = (0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, LOWEST)
_SEARCH_BEFORE = (0.5, 0.35, LOWEST)  # the graph runs short of links, so look among the cluster means


@dataclass(frozen=True, eq=False)
class Hierarchy:
    order: np.ndarray  # int32 rows, in tree order
    joins: np.ndarray  # int16 ten-thousandths at which order[i] joins order[i - 1]; -1 for never


def build_hierarchy(features: Features, progress: Progress = silent) -> Hierarchy:
    return _tree(features, np.arange(features.count), progress)


def cut(hierarchy: Hierarchy, threshold: float) -> np.ndarray:
    """A group for each row, numbered from 0, keywords that stand alone included."""
    groups = np.empty(len(hierarchy.order), np.int32)
    groups[hierarchy.order] = np.cumsum(hierarchy.joins < max(scaled(threshold), 0)) - 1
    return groups


def split(features: Features, rows: np.ndarray, threshold: float) -> np.ndarray:
    """Cluster just these rows afresh."""
    return cut(_tree(features, np.asarray(rows, np.int64), silent), threshold)


def divide(features: Features, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rebuild each group from its keywords, as far as the rules allow, and number the parts."""
    order = np.argsort(groups, kind="stable")
    pairs = []
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        places = np.arange(len(members))
        a, b = listed_pairs(search(features.take(rows[members]), places, places, 15).rows)
        pairs.append((members[a[b >= 0]], members[b[b >= 0]]))
    forest = Forest(features.take(rows), features.marks[rows], features.similarity.max_size)
    links = forest.link(*map(np.concatenate, zip(*pairs, strict=True)))
    for floor in (*_FLOORS, -1):
        links = forest.grow(links, floor)
    return np.unique(forest.roots(), return_inverse=True)[1]


def _tree(features: Features, rows: np.ndarray, progress: Progress) -> Hierarchy:
    progress(_STAGE)
    readable = features.readable[rows]
    leaves = rows[readable]
    forest = Forest(features.take(leaves), features.marks[leaves], features.similarity.max_size)
    if not features.context and features.similarity.distance != "wording":
        forest.gather(features.space.leaders[leaves])
    if len(rows) == features.count:
        places = np.full(features.count + 1, -1, np.int32)
        places[leaves] = np.arange(len(leaves))
        links = forest.link(*listed_pairs(places[features.neighbours[leaves]]))
    else:
        links = _nearby(forest, features.similarity.neighbours)
    for step, floor in enumerate(_FLOORS):
        progress(_STAGE, step, len(_FLOORS))
        if floor in _SEARCH_BEFORE:
            links = Links.joined([links, _nearby(forest, 10)])
        links = forest.grow(links, floor - 0.5 / SCALE)
    order = forest.order()
    return Hierarchy(
        np.concatenate([np.flatnonzero(readable)[order], np.flatnonzero(~readable)]).astype(np.int32),
        np.concatenate([forest.joins[order], np.full(len(rows) - len(leaves), -1, np.int16)]),
    )


def _nearby(forest: Forest, k: int) -> Links:
    clusters = forest.open_clusters()
    found = search(forest.means, clusters, clusters, k, probes=4)
    return forest.link(np.repeat(clusters, k), found.rows.ravel())

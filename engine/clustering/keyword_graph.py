"""The neighbour graph as Leiden and HDBSCAN take it: copies as one node, and in batches."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from engine.clustering.arrays import pair_keys
from engine.clustering.features import Features
from engine.clustering.hierarchy import Hierarchy, cut
from engine.clustering.settings import SCALE, scaled
from engine.progress import Progress


@dataclass(frozen=True, eq=False)
class Edges:
    count: int  # of nodes
    a: np.ndarray
    b: np.ndarray
    similarity: np.ndarray

    def at_least(self, threshold: float) -> "Edges":
        kept = np.rint(self.similarity * SCALE) >= scaled(threshold)
        return Edges(self.count, self.a[kept], self.b[kept], self.similarity[kept])

    def components(self) -> np.ndarray:
        matrix = sparse.coo_array((np.ones(len(self.a), bool), (self.a, self.b)), (self.count, self.count))
        return connected_components(matrix, directed=False)[1]


@dataclass(frozen=True, eq=False)
class KeywordGraph:
    nodes: np.ndarray  # each row's node; nodes are numbered in tree order
    joins: np.ndarray  # where each node joins the one before it in the hierarchy
    edges: Edges


# Scoring the edges costs more than most methods do, and does not depend on their settings.
_graphs: WeakKeyDictionary[Hierarchy, KeywordGraph] = WeakKeyDictionary()


def keyword_graph(features: Features, hierarchy: Hierarchy) -> KeywordGraph:
    if (graph := _graphs.get(hierarchy)) is None:
        # Two hundred copies have fifteen neighbours each, so left apart they would look sparse.
        nodes = cut(hierarchy, 1.0)
        joins = hierarchy.joins[hierarchy.joins < SCALE]
        a, b, similarity = features.edges()
        a, b = nodes[a], nodes[b]
        first = np.unique(pair_keys(a, b), return_index=True)[1]
        first = first[a[first] != b[first]]
        edges = Edges(len(joins), a[first], b[first], similarity[first])
        graph = _graphs[hierarchy] = KeywordGraph(nodes, joins, edges)
    return graph


def in_batches(
    graph: KeywordGraph, edges: Edges, method: Callable[[Edges], np.ndarray], size: int, progress: Progress
) -> np.ndarray:
    """A group for each row, from `method` run on at most `size` nodes at a time. Negative is noise.

    Batches hold whole connected components. A component too large for one is parted where the hierarchy
    joins it most weakly.
    """
    components = edges.components()
    linked = np.flatnonzero(np.bincount(components)[components] > 1)
    order = linked[np.argsort(components[linked], kind="stable")]
    seams = np.where(np.diff(components[order], prepend=-1) != 0, -2, graph.joins[order])
    places = np.empty(edges.count, np.int64)
    places[order] = np.arange(len(order))
    a, b = places[edges.a], places[edges.b]
    low, high = np.minimum(a, b), np.maximum(a, b)
    groups = np.arange(edges.count)
    start = 0
    while start < len(order):
        progress("Grouping keywords", start, len(order))
        end = start + size
        end = len(order) if end >= len(order) else end - int(seams[end : start + size // 2 : -1].argmin())
        inside = (low >= start) & (high < end)
        found = method(
            Edges(end - start, low[inside] - start, high[inside] - start, edges.similarity[inside])
        )
        groups[order[start:end][found >= 0]] = groups.max() + 1 + found[found >= 0]
        start = end
    return groups[graph.nodes]

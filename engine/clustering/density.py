"""HDBSCAN, from scikit-learn, on the neighbour graph."""

import numpy as np
from scipy import sparse

from engine.clustering.keyword_graph import Edges, KeywordGraph, in_batches
from engine.clustering.settings import SCALE, Grouping
from engine.errors import InputError
from engine.progress import Progress, silent

SELECTIONS = ("leaf", "eom")
# scikit-learn's choice of clusters is quadratic in their number; at this size it hardly shows.
_BATCH = 5000
# At 2, any close pair breaks away, and large topics crumble.
_SMALLEST_POCKET = 3


def density_groups(
    graph: KeywordGraph, threshold: float, grouping: Grouping, progress: Progress = silent
) -> np.ndarray:
    """Dense regions, among keywords that have `min_samples` neighbours at `threshold` or above."""
    if grouping.selection not in SELECTIONS:
        raise InputError(f"There is no cluster selection '{grouping.selection}'. Use leaf or eom.")
    if grouping.min_samples < 1:
        raise InputError(f"The minimum of close neighbours is {grouping.min_samples}. Use 1 or more.")
    edges = _mutual_reachability(graph.edges, grouping.min_samples).at_least(threshold)
    smallest = max(_SMALLEST_POCKET, grouping.min_size)
    return in_batches(
        graph, edges, lambda batch: _dense(batch, threshold, smallest, grouping.selection), _BATCH, progress
    )


def _mutual_reachability(edges: Edges, min_samples: int) -> Edges:
    """Worked out before batching, so that a keyword's density counts all its neighbours."""
    if min_samples == 1:
        return edges
    ends, similarity = np.concatenate([edges.a, edges.b]), np.tile(edges.similarity, 2)
    order = np.lexsort((-similarity, ends))
    ends, similarity = ends[order], similarity[order]
    nth = np.arange(len(ends)) - np.searchsorted(ends, ends) == min_samples - 1
    core = np.full(edges.count, -1, np.float32)
    core[ends[nth]] = similarity[nth]
    return Edges(
        edges.count, edges.a, edges.b, np.minimum.reduce([edges.similarity, core[edges.a], core[edges.b]])
    )


def _dense(edges: Edges, threshold: float, smallest: int, selection: str) -> np.ndarray:
    from sklearn.cluster import HDBSCAN

    components = edges.components()
    large = np.bincount(components) >= smallest
    if not large.any():
        return components
    # scikit-learn wants one connected graph, and never picks the whole of it. So a decoy cluster is
    # added, and every component hangs from it by a link just beyond the threshold.
    decoy = edges.count + np.arange(smallest)
    roots = np.unique(components, return_index=True)[1]
    a = np.concatenate([edges.a, decoy[1:], roots])
    b = np.concatenate([edges.b, decoy[:-1], np.full(len(roots), decoy[0])])
    similarity = np.concatenate(
        [edges.similarity, np.ones(smallest - 1), np.full(len(roots), threshold - 2 / SCALE)]
    )
    # The Euclidean distance of unit vectors; a zero would be read as no link at all.
    distances = np.sqrt(2 - 2 * similarity.clip(max=1 - 0.1 / SCALE))
    total = edges.count + smallest
    matrix = sparse.csr_matrix((distances, (a.astype(np.int32), b.astype(np.int32))), (total, total))
    model = HDBSCAN(
        smallest, min_samples=1, metric="precomputed", cluster_selection_method=selection, copy=False
    )
    found = model.fit_predict(matrix + matrix.T)[: edges.count]
    # A pair with nothing else near it is too small to search, but is plainly a group.
    return np.where(large[components], found, found.max() + 1 + components)

"""Leiden community detection, with the constant Potts model."""

import random
import threading

import numpy as np

from engine.clustering.keyword_graph import Edges, KeywordGraph, in_batches
from engine.errors import InputError
from engine.progress import Progress, silent

# igraph holds the interpreter lock while it works; this many nodes take it about a quarter of a second.
_BATCH = 20_000
# igraph has one random number generator for the whole process.
_generator = threading.Lock()


def leiden_groups(
    graph: KeywordGraph, threshold: float, resolution: float, progress: Progress = silent
) -> np.ndarray:
    """Only neighbours at `threshold` or above are linked; `resolution` is a cluster's least density."""
    if not 0 < resolution <= 1:
        raise InputError(f"The resolution is {resolution}. Use a number above 0 and up to 1.")
    edges = graph.edges.at_least(threshold)
    return in_batches(graph, edges, lambda batch: _communities(batch, resolution), _BATCH, progress)


def _communities(edges: Edges, resolution: float) -> np.ndarray:
    import igraph

    network = igraph.Graph(n=edges.count, edges=np.column_stack([edges.a, edges.b]))
    with _generator:
        igraph.set_random_number_generator(random.Random(0))
        try:
            found = network.community_leiden("CPM", edges.similarity.tolist(), resolution, n_iterations=2)
        finally:
            igraph.set_random_number_generator(random)
    return np.array(found.membership)

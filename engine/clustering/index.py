"""The hnswlib index, which is filled while embedding goes on."""

import os
from contextlib import suppress

import numpy as np

from engine.clustering.arrays import BLOCK, blocks
from engine.clustering.neighbours import EXACT_UP_TO, STAGE, Nearest, search
from engine.progress import Progress

REPEATABLE_UP_TO = 20_000  # threaded insertion depends on timing, so shorter lists use one thread
_LINKS, _BUILD_BREADTH, _QUERY_BREADTH = 12, 48, 32


class Index:
    def __init__(self, count: int, dimensions: int) -> None:
        import hnswlib

        self._threads = 1 if count <= REPEATABLE_UP_TO else os.cpu_count() or 1
        self._index = hnswlib.Index("ip", dimensions)
        self._index.init_index(count, M=_LINKS, ef_construction=_BUILD_BREADTH, random_seed=0)

    def add(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        for block in blocks(len(rows)):
            self._index.add_items(vectors[block], rows[block], num_threads=self._threads)

    def search(self, vectors: np.ndarray, rows: np.ndarray, k: int, progress: Progress) -> Nearest:
        """The neighbours of `rows`, which are all the rows that were added."""
        nearest = Nearest.empty(len(rows), k)
        self._index.set_ef(max(_QUERY_BREADTH, 2 * k))
        for block in blocks(len(rows), BLOCK):
            progress(STAGE, block.start, len(rows))
            try:
                found, distances = self._index.knn_query(vectors[rows[block]], min(k + 1, len(rows)))
            except RuntimeError:  # a corner of the graph has fewer than k keywords in reach
                return search(vectors, rows, rows, k, progress)
            found = found.astype(np.int32)
            similarities = np.where(found == rows[block, None], -np.inf, 1 - distances)
            nearest.offer(np.arange(block.start, block.stop), found, similarities)
        return nearest


def open_index(count: int, dimensions: int) -> Index | None:
    """None where an exact search is quicker, or where hnswlib could not be compiled."""
    if count > EXACT_UP_TO:
        with suppress(ImportError):
            return Index(count, dimensions)
    return None

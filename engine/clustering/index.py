"""The hnswlib index, which is filled while embedding goes on."""

import os
from contextlib import suppress

import numpy as np

from engine.clustering.arrays import blocks, row_dots, unit
from engine.clustering.neighbours import EXACT_UP_TO, STAGE, Nearest, polish, search
from engine.progress import Progress

REPEATABLE_UP_TO = 20_000  # threaded insertion depends on timing, so shorter lists use one thread
_LINKS = 12  # hnswlib's M
# A long list is indexed on its main axes alone, at half the time and memory. Exact scoring and `polish` win
# back the recall.
_AXES = 128
_AXES_SAMPLE = 8192


class Index:
    def __init__(self, count: int, dimensions: int) -> None:
        import hnswlib

        short = count <= REPEATABLE_UP_TO
        self._threads = 1 if short else os.cpu_count() or 1
        self._breadth = 64 if short else 32
        self._reduces = not short and dimensions > _AXES
        self._axes: tuple[np.ndarray, np.ndarray] | None = None
        self._held: list[tuple[np.ndarray, np.ndarray]] = []
        self._held_rows = 0
        self._index = hnswlib.Index("ip", _AXES if self._reduces else dimensions)
        self._index.init_index(count, M=_LINKS, ef_construction=self._breadth + 8, random_seed=0)

    def add(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        self._held.append((rows, vectors))
        self._held_rows += len(rows)
        if not self._reduces or self._axes or self._held_rows >= _AXES_SAMPLE:
            self._insert()

    def search(self, vectors: np.ndarray, rows: np.ndarray, k: int, progress: Progress) -> Nearest:
        """The neighbours of `rows` (ascending), which are all the rows that were added."""
        if len(rows) <= EXACT_UP_TO:
            return search(vectors, rows, rows, k, progress)
        self._insert()
        nearest = Nearest.empty(len(rows), k)
        self._index.set_ef(self._breadth)
        for block in blocks(len(rows)):
            progress(STAGE, block.start, 2 * len(rows))
            asking = rows[block]
            try:
                found = self._index.knn_query(self._reduced(vectors[asking]), min(2 * k, len(rows)))[0]
            except RuntimeError:  # a corner of the graph has too few keywords in reach
                return search(vectors, rows, rows, k, progress)
            found = np.where(found == asking[:, None], -1, found.astype(np.int32))
            nearest.offer(np.arange(block.start, block.stop), found, row_dots(vectors, asking, found))
        polish(
            nearest, vectors, rows, lambda stage, done=0, total=0: progress(stage, total + done, 2 * total)
        )
        return nearest

    def _insert(self) -> None:
        if not self._held_rows:
            return
        rows, vectors = map(np.concatenate, zip(*self._held, strict=True))
        self._held, self._held_rows = [], 0
        if self._reduces and not self._axes:
            mean = vectors.mean(0)
            spread = vectors - mean
            self._axes = mean, np.ascontiguousarray(np.linalg.eigh(spread.T @ spread)[1][:, -_AXES:])
        self._index.add_items(self._reduced(vectors), rows, num_threads=self._threads)

    def _reduced(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self._axes[0]) @ self._axes[1]) if self._axes else vectors


def open_index(count: int, dimensions: int) -> Index | None:
    """None where an exact search is quicker, or where hnswlib could not be compiled."""
    if count > EXACT_UP_TO:
        with suppress(ImportError):
            return Index(count, dimensions)
    return None

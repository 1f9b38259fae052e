"""Nearest neighbours by matrix multiplication: exact on short lists, by inverted lists on long ones.

It needs no compiler and no stored index, and always gives the same answer. It finds neighbours for added
keywords and for cluster means, and stands in for hnswlib where that is missing.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.clustering.arrays import blocks, row_dots, unit
from engine.clustering.kmeans import kmeans
from engine.progress import Progress, silent

STAGE = "Finding similar keywords"
EXACT_UP_TO = 4000  # here the inverted lists would read about as much as a full scan
_PROBES = 10  # cells a query looks in; finds 93% of the neighbours among 50,000 keywords
_CANDIDATES = 32  # scored for each keyword when polishing
_TILE = 2**21  # similarities held at once: 8 MB


@dataclass(frozen=True)
class Nearest:
    rows: np.ndarray  # int32 [queries, k], nearest first, padded with -1
    similarities: np.ndarray  # float32, padded with -inf

    @classmethod
    def empty(cls, count: int, k: int) -> "Nearest":
        return cls(np.full((count, k), -1, np.int32), np.full((count, k), -np.inf, np.float32))

    def offer(self, at: np.ndarray, rows: np.ndarray, similarities: np.ndarray) -> None:
        """Let candidates, a line of them for each list in `at`, displace worse neighbours."""
        k = self.rows.shape[1]
        better = similarities.max(1) > self.similarities[at, -1]
        at, similarities = at[better], similarities[better]
        rows = rows[better] if rows.ndim == 2 else np.broadcast_to(rows, similarities.shape)
        lines = np.arange(len(at))[:, None]
        if similarities.shape[1] > 2 * k:
            best = np.argpartition(similarities, -k, axis=1)[:, -k:]
            rows, similarities = rows[lines, best], similarities[lines, best]
        rows = np.hstack([self.rows[at], rows])
        similarities = np.hstack([self.similarities[at], similarities])
        best = np.argsort(-similarities, axis=1, kind="stable")[:, :k]
        self.rows[at], self.similarities[at] = rows[lines, best], similarities[lines, best]


def search(
    vectors: np.ndarray,
    queries: np.ndarray,
    among: np.ndarray,
    k: int,
    progress: Progress = silent,
    probes: int = _PROBES,
) -> Nearest:
    """For each of the rows `queries`, the k others in `among` (ascending) with the greatest dot product."""
    nearest = Nearest.empty(len(queries), k)
    if not len(queries) or not len(among):
        return nearest
    if len(queries) * len(among) <= EXACT_UP_TO**2:
        visits, total = iter([(np.arange(len(queries)), among)]), len(queries)
    else:
        visits, total = _visits(vectors, queries, among, probes, progress), len(queries) * probes
    done = 0
    for asking, members in visits:
        for part in blocks(len(members)):
            rows = members[part]
            held = vectors[rows]
            for block in blocks(len(asking), min(_TILE // len(rows), 2048)):
                progress(STAGE, done + block.start, total)
                own = queries[asking[block]]
                similarities = vectors[own] @ held.T
                place = np.minimum(np.searchsorted(rows, own), len(rows) - 1)
                itself = rows[place] == own
                similarities[itself, place[itself]] = -np.inf
                nearest.offer(asking[block], rows, similarities)
        done += len(asking)
    return nearest


def polish(nearest: Nearest, vectors: np.ndarray, rows: np.ndarray, progress: Progress = silent) -> None:
    """Mend the approximate lists of `rows` from those who list them, and from neighbours' neighbours."""
    places = np.full(len(vectors) + 1, -1, np.int32)  # the extra place is for the padding
    places[rows] = np.arange(len(rows))
    listers = np.full((len(rows), 8), -1, np.int32)
    for column in reversed(range(nearest.rows.shape[1])):  # the nearest write last, and so are kept
        listed = places[nearest.rows[:, column]]
        listers[listed[listed >= 0], (rows[listed >= 0] + column) % 8] = rows[listed >= 0]
    for block in blocks(len(rows)):
        progress(STAGE, block.start, len(rows))
        own = nearest.rows[block]
        through = places[np.hstack([own[:, :6], listers[block, :2]])]
        beyond = np.where(through[..., None] >= 0, nearest.rows[through, :10], -1).swapaxes(1, 2)
        known = np.hstack([rows[block, None], own])
        offered = np.hstack([known, listers[block], beyond.reshape(len(own), -1)])
        order = np.argsort(offered, axis=1, kind="stable")
        repeated = np.empty(offered.shape, bool)
        np.put_along_axis(repeated, order, np.diff(np.take_along_axis(offered, order, 1), prepend=-1) == 0, 1)
        offered[repeated] = -1
        offered = offered[:, known.shape[1] :]
        offered = np.take_along_axis(
            offered, np.argsort(offered < 0, axis=1, kind="stable")[:, :_CANDIDATES], 1
        )
        nearest.offer(np.arange(block.start, block.stop), offered, row_dots(vectors, rows[block], offered))


def _visits(
    vectors: np.ndarray, queries: np.ndarray, among: np.ndarray, probes: int, progress: Progress
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Divide the rows into cells, and yield the queries that should look in each with its members."""
    count = round(math.sqrt(min(len(among), len(queries) * probes)))
    centres = unit(kmeans(vectors, among, count, sample=24 * count, rounds=4)[0])
    homes = closest_cells(vectors, among, centres, 1, progress)
    wanted = closest_cells(vectors, queries, centres, min(probes, len(centres)), progress)
    for asking, members in zip(_by_cell(wanted, len(centres)), _by_cell(homes, len(centres)), strict=True):
        yield asking, among[members]


def closest_cells(
    vectors: np.ndarray, rows: np.ndarray, centres: np.ndarray, count: int, progress: Progress
) -> np.ndarray:
    cells = np.empty((len(rows), count), np.int32)
    for block in blocks(len(rows)):
        progress(STAGE)
        scores = vectors[rows[block]] @ centres.T
        if count == 1:
            cells[block, 0] = scores.argmax(1)
        else:
            cells[block] = np.argpartition(scores, -count, axis=1)[:, -count:]
    return cells


def _by_cell(cells: np.ndarray, count: int) -> list[np.ndarray]:
    order = np.argsort(cells.ravel(), kind="stable") // cells.shape[1]
    return np.split(order, np.cumsum(np.bincount(cells.ravel(), minlength=count))[:-1])

"""A Ray cluster as the pipeline sees it: something that embeds texts and finds neighbours."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from engine.clustering.neighbours import STAGE, Nearest
from engine.distributed.connection import connected
from engine.distributed.pool import Pool
from engine.distributed.shards import merge_answer, plan_visits
from engine.embedding.model import Model
from engine.progress import Progress, silent
from engine.vectors import VectorChunk

# Texts a piece: enough to fill batches of each length, and few enough that a lost piece costs seconds.
_SMALLEST, _LARGEST = 256, 8192
_PIECES_PER_WORKER = 8


class RayCluster:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def stream(self, texts: Sequence[str], progress: Progress = silent) -> Generator[VectorChunk, None, None]:
        size = min(max(len(texts) // (_PIECES_PER_WORKER * self._pool.size), _SMALLEST), _LARGEST)
        done = 0

        def tick() -> None:
            progress("Embedding keywords", done, len(texts))

        starts = range(0, len(texts), size)
        for start, chunk in self._pool.map("embed", starts, lambda at: [texts[at : at + size]], tick):
            yield VectorChunk(chunk.rows + start, chunk.vectors, chunk.readable)
            done += len(chunk.rows)

    def search(
        self, vectors: np.ndarray, queries: np.ndarray, among: np.ndarray, k: int, progress: Progress = silent
    ) -> Nearest:
        """As `neighbours.search`. The vectors are read from their file a shard at a time."""
        nearest = Nearest.empty(len(queries), k)
        if not len(queries):
            return nearest
        visits = list(plan_visits(vectors, queries, among, progress))
        done = 0

        def tick() -> None:
            progress(f"{STAGE} (shards)", done, len(visits))

        for visit, found in self._pool.map(
            "search", visits, lambda visit: [vectors[visit.rows], visit.queries, visit.members, k], tick
        ):
            merge_answer(nearest, visit, found)
            done += 1
        return nearest


@contextmanager
def open_cluster(
    address: str, model: Model, backend: str, progress: Progress = silent
) -> Iterator[RayCluster]:
    progress("Joining the Ray cluster")
    with connected(address) as ray, closing(Pool(ray, model, backend)) as pool:
        yield RayCluster(pool)

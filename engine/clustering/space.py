"""A project's raw vectors and its one neighbour graph, as files in a folder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np

from engine.atomic import replacing, save_array
from engine.clustering.index import Index, open_index
from engine.clustering.neighbours import EXACT_UP_TO, Nearest, polish, search
from engine.errors import InputError
from engine.progress import Progress, silent
from engine.vectors import VectorChunk

Finder = Callable[[np.ndarray, np.ndarray, np.ndarray, int, Progress], Nearest]  # as `neighbours.search`


@dataclass(frozen=True, eq=False)
class Space:
    folder: Path
    vectors: np.ndarray  # float32 [n, d], unit length, memory-mapped
    readable: np.ndarray  # False where the model knows none of the keyword's tokens
    leaders: np.ndarray  # int32: the row that stands in the graph for all rows with this vector
    digests: np.ndarray  # uint64 hash of each vector, so that added copies find their leader
    similarities: np.ndarray  # float32 [n, k]: the cosine to each neighbour
    neighbours: np.ndarray  # int32 [n, k] rows, nearest first, padded with -1; a copy lists its leader first

    def nearest(self, vector: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The readable rows most like a query, best first, with their cosines. The scan is exact."""
        rows = np.flatnonzero(self.readable)
        similarities = (self.vectors @ np.asarray(vector, np.float32).ravel())[rows]
        best = np.argpartition(-similarities, count)[:count] if count < len(rows) else np.arange(len(rows))
        best = best[np.lexsort((best, -similarities[best]))]
        return rows[best], similarities[best]


# Written in this order, so a folder that has the last one is complete.
_FILES = ("vectors", "readable", "leaders", "digests", "similarities", "neighbours")


def open_space(folder: Path) -> Space:
    try:
        arrays = [np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _FILES]
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"The vectors in {folder} are missing or damaged. Build them again.") from error
    return Space(folder, *arrays)


def build_space(
    folder: Path,
    chunks: Iterable[VectorChunk],
    count: int,
    dimensions: int,
    neighbours: int = 15,
    previous: Space | None = None,
    progress: Progress = silent,
    finder: Finder | None = None,
) -> Space:
    """Store and index vectors as they arrive.

    With `previous`, the chunks hold only the added keywords, numbered from 0, `count` is the new total, and
    the number of neighbours stays what it was. With `finder`, it finds the neighbours and no index is built.
    """
    if previous and previous.folder.resolve() == folder.resolve():
        raise ValueError("a space is extended into a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "neighbours.npy").unlink(missing_ok=True)
    start = len(previous.vectors) if previous else 0
    index = None if previous or finder else open_index(count, dimensions)
    with replacing(folder / "vectors.npy") as scratch:
        readable, leaders, digests = _store(scratch, chunks, (count, dimensions), previous, index)
    vectors = np.asarray(np.load(folder / "vectors.npy", mmap_mode="r"))

    distinct = np.flatnonzero(readable & (leaders == np.arange(count)))
    added = distinct[distinct >= start]
    k = previous.neighbours.shape[1] if previous else neighbours
    if index:
        found = index.search(vectors, added, k, progress)
    else:
        found = (finder or search)(vectors, added, distinct, k, progress)
        if not previous and count > EXACT_UP_TO:
            polish(found, vectors, added, progress)
    del index

    graph = Nearest.empty(count, k)
    graph.rows[added], graph.similarities[added] = found.rows, found.similarities
    if previous:
        graph.rows[:start], graph.similarities[:start] = previous.neighbours, previous.similarities
        _link_back(graph, added, start)
    link_copies(graph, leaders)
    arrays = (readable, leaders, digests, graph.similarities, graph.rows)
    for name, array in zip(_FILES[1:], arrays, strict=True):
        save_array(folder / f"{name}.npy", array)
    return open_space(folder)


def link_copies(graph: Nearest, leaders: np.ndarray) -> None:
    """Give each copy of a vector its leader, and then its leader's neighbours."""
    copies = np.flatnonzero(leaders != np.arange(len(leaders)))
    for lists, first in ((graph.rows, leaders[copies]), (graph.similarities, 1)):
        lists[copies, 1:] = lists[leaders[copies], :-1]
        lists[copies, 0] = first


def _store(
    path: Path,
    chunks: Iterable[VectorChunk],
    shape: tuple[int, int],
    previous: Space | None,
    index: Index | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = shape[0]
    vectors = np.lib.format.open_memmap(path, "w+", np.float32, (int(count), int(shape[1])))
    readable, stored = np.zeros(count, bool), np.zeros(count, bool)
    leaders, digests = np.arange(count, dtype=np.int32), np.zeros(count, np.uint64)
    leader_of: dict[int, int] = {}
    start = 0
    if previous:
        start = len(previous.vectors)
        vectors[:start], readable[:start], stored[:start] = previous.vectors, previous.readable, True
        leaders[:start], digests[:start] = previous.leaders, previous.digests
        leader_of.update(zip(digests[readable].tolist(), leaders[readable].tolist(), strict=True))
    for chunk in chunks:
        rows = chunk.rows + start
        usable = chunk.readable & np.isfinite(chunk.vectors).all(1) & chunk.vectors.any(1)
        vectors[rows], readable[rows], stored[rows] = np.nan_to_num(chunk.vectors), usable, True
        rows, block = rows[usable], chunk.vectors[usable]
        digests[rows] = hashes = _digests(block)
        leaders[rows] = list(map(leader_of.setdefault, hashes.tolist(), rows.tolist()))
        if index:
            first = leaders[rows] == rows
            index.add(rows[first], block[first])
    if not stored.all():
        raise ValueError(f"{np.count_nonzero(~stored)} of {count} rows got no vector")
    vectors.flush()
    return readable, leaders, digests


def _digests(vectors: np.ndarray) -> np.ndarray:
    # Rounded, because the last bits of a vector depend on the batch that it was embedded in.
    rounded = np.rint(vectors * 1024).astype(np.int16, order="C")
    return np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rounded), np.uint64)


def _link_back(graph: Nearest, added: np.ndarray, start: int) -> None:
    """Offer each added keyword to the older keywords that it lists."""
    lines, columns = np.nonzero((graph.rows[added] >= 0) & (graph.rows[added] < start))
    new = added[lines]
    old, similarities = graph.rows[new, columns], graph.similarities[new, columns]
    order = np.lexsort((-similarities, old))
    new, old, similarities = new[order], old[order], similarities[order]
    rank = np.arange(len(old)) - np.searchsorted(old, old)
    for turn in range(graph.rows.shape[1]):
        now = rank == turn
        graph.offer(old[now], new[now, None], similarities[now, None])

"""Vector arithmetic in pieces small enough to stay in the processor's cache."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from engine.embedding.processor import usable_cores
from engine.parallel import side_by_side

BLOCK = 4096  # 6 MB of 384-wide vectors
_PAIRS = 128  # both sides of this many pairs fit a core's second-level cache
_THREAD_BLOCKS = 100  # fewer do not repay starting a thread
_MOST_THREADS = 4  # more would queue for Python's lock between blocks


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length one, in place. A row of zeros stays as it is."""
    vectors /= np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[:, None]
    return vectors


def pair_dots(vectors: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    dots = np.empty(len(a), np.float32)

    def measure(block: slice) -> None:
        np.vecdot(vectors.take(a[block], 0), vectors.take(b[block], 0), out=dots[block])

    _in_threads(measure, list(blocks(len(a), _PAIRS)))
    return dots


def row_dots(vectors: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The dot of each row with every entry in its line of `others`; -inf for padding."""
    dots = np.empty(others.shape, np.float32)

    def measure(block: slice) -> None:
        np.vecdot(vectors.take(others[block], 0), vectors[rows[block], None], out=dots[block])

    _in_threads(measure, list(blocks(len(rows), max(1, 2 * _PAIRS // others.shape[1]))))
    dots[others < 0] = -np.inf
    return dots


def group_sums(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    rows = len(groups)
    members = sparse.csc_array((np.ones(rows, np.float32), groups, np.arange(rows + 1)), (count, rows))
    return members @ vectors


def distinct_pairs(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unordered pair once, lower number first, in order. Padding (-1) and self pairs are dropped."""
    keys = np.sort(pair_keys(a, b)[(a != b) & (a >= 0) & (b >= 0)])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def pair_keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)


def listed_pairs(neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every row beside each entry of its neighbour list."""
    count, width = neighbours.shape
    return np.repeat(np.arange(count, dtype=np.int32), width), np.asarray(neighbours).ravel()


def _in_threads(work: Callable[[slice], None], parts: list[slice]) -> None:
    """Gathering scattered rows is mostly waiting for memory, which cores can do side by side."""
    threads = min(len(parts) // _THREAD_BLOCKS, _MOST_THREADS)
    threads = min(threads, usable_cores()) if threads > 1 else 1

    def share(first: int) -> None:
        for part in parts[first::threads]:
            work(part)

    side_by_side([partial(share, first) for first in range(threads)])

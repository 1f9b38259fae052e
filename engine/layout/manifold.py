"""UMAP on the project's neighbour graph. Only the worker process imports this."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from engine.clustering.space import Space
from engine.layout.framing import distinct_rows, framed
from engine.layout.projection import sketch

Report = Callable[[int, int], None]

NEIGHBOURS = 15


def unfold(space: Space, report: Report) -> np.ndarray:
    rows = distinct_rows(space)
    places = np.full(len(space.readable) + 1, -1, np.int32)  # the extra one maps padding to padding
    places[rows] = np.arange(len(rows))
    neighbours = places[space.neighbours[rows, :NEIGHBOURS]]
    distances = np.where(neighbours >= 0, np.maximum(1 - space.similarities[rows, :NEIGHBOURS], 1e-6), np.inf)
    return framed(_optimise(sketch(space), neighbours, distances, report), space)


def compile_kernels() -> None:
    """Lay out a ring, so that numba has compiled (or loaded from its cache) what a real layout needs."""
    steps = np.arange(1, NEIGHBOURS + 1)
    for count in (100, 5000):  # UMAP has other kernels for small inputs
        ring = np.arange(count)
        start = np.column_stack([np.cos(ring * 2 * np.pi / count), np.sin(ring * 2 * np.pi / count)])
        distances = np.tile(steps / 100, (count, 1))
        _optimise(start, (ring[:, None] + steps) % count, distances, lambda done, total: None, epochs=20)


def _optimise(
    start: np.ndarray, neighbours: np.ndarray, distances: np.ndarray, report: Report, epochs: int = 0
) -> np.ndarray:
    count = len(start)
    # UMAP wants each point first in its own list.
    indices = np.column_stack([np.arange(count), neighbours]).astype(np.int32)
    distances = np.column_stack([np.zeros(count), distances]).astype(np.float32)
    start = start.astype(np.float32)
    epochs = epochs or (400 if count <= 20_000 else 200)
    with warnings.catch_warnings(action="ignore"):  # about transforming new data, which is never done
        return _umap()(
            n_neighbors=indices.shape[1],
            precomputed_knn=(indices, distances),
            init=start,
            n_epochs=epochs,
            min_dist=0.3,  # the default of 0.1 packs a cluster into too few pixels to point at
            random_state=0,
            compatibility_layout=False,  # six times as fast, and repeatable on any number of threads
            tqdm_kwds={
                "disable": False,
                "file": _Epochs(report, epochs),
                "bar_format": "{n}",
                "mininterval": 0.2,
            },
        ).fit_transform(start)  # with the neighbours given, only the number of points is read


class _Epochs:
    """Stands in for the progress bar's terminal, which is UMAP's only way to report."""

    def __init__(self, report: Report, total: int) -> None:
        self._report, self._total = report, total

    def write(self, text: str) -> None:
        if text.strip().isdigit():
            self._report(int(text), self._total)

    def flush(self) -> None:
        pass


@cache
def _umap() -> Any:
    """Import UMAP without compiling the kernels of all its variants, which takes most of a minute.

    A kernel declared with a signature is compiled on import; without one, on its first call.
    """
    eager = numba.njit

    def deferred(*arguments: Any, **options: Any) -> Any:
        heavy = options.get("parallel") or (arguments and isinstance(arguments[0], list))
        return (
            eager(**options)
            if heavy and arguments and not callable(arguments[0])
            else eager(*arguments, **options)
        )

    numba.njit = deferred
    try:
        from umap import UMAP
    finally:
        numba.njit = eager
    return UMAP

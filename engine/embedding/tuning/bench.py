"""Timing a real back end."""

import math
import statistics
import time

import numpy as np

from engine.embedding.backend import Backend
from engine.embedding.choice import open_backend
from engine.embedding.model import Model
from engine.embedding.scheduler import Scheduler
from engine.embedding.tuned import Tuned
from engine.embedding.tuning.search import Sample
from engine.errors import InputError
from engine.progress import Progress

SAMPLE_SECONDS = 0.6  # long enough to even out the operating system, short enough to tune in half a minute
LATENCY_RUNS = 3

KEYWORD_LENGTH = 8  # keywords average 6.7 tokens, and every rung of the ladder divides by this
SWEEP_LENGTH = 10  # every size in the sweep divides by this


class Bench:
    """One kind of back end, opened with whatever number of streams a measurement needs."""

    def __init__(self, model: Model, wanted: str, progress: Progress) -> None:
        self._model, self._progress = model, progress
        usual = open_backend(model, wanted, progress).backend
        self.name, self.precision, self.device = usual.name, usual.precision, usual.device
        self.usual, self.max_tokens = Tuned(usual.token_budget, usual.streams), usual.max_tokens
        self.rated_flops: float | None = getattr(usual, "peak_flops", None)
        self._open = {usual.streams: usual}

    def latency(self, tokens: int) -> float:
        """Seconds for one batch, with no other running."""
        backend = self._backend(1)
        ids = _token_ids(self._model, backend, tokens, SWEEP_LENGTH)
        mask, times = np.ones_like(ids), list[float]()
        backend.run(ids, mask)  # a new shape's first run picks kernels and grows buffers
        while len(times) < LATENCY_RUNS or sum(times) < SAMPLE_SECONDS / 10:
            started = time.perf_counter()
            backend.run(ids, mask)
            times.append(time.perf_counter() - started)
        self._require_same(backend)
        return statistics.median(times) * tokens / ids.size

    def throughput(self, setting: Tuned) -> Sample:
        backend = self._backend(setting.streams)
        sample = measure_throughput(self._model, backend, setting.token_budget)
        self._require_same(backend)
        return sample

    def close(self) -> None:
        for backend in self._open.values():
            backend.close()

    def _backend(self, streams: int) -> Backend:
        """Each holds a copy of the model, so only the two that a final needs stay open."""
        backend = self._open.pop(streams, None)
        if backend is None:
            if len(self._open) > 1:
                self._open.pop(next(iter(self._open))).close()
            backend = open_backend(self._model, self.name, self._progress, streams).backend
        self._open[streams] = backend
        return backend

    def _require_same(self, backend: Backend) -> None:
        if backend.name != self.name:
            raise InputError(
                "The GPU failed during tuning, so nothing was saved. Run `keygrove doctor --gpu`."
            )


def measure_throughput(model: Model, backend: Backend, token_budget: int) -> Sample:
    """Full batches through the scheduler, the same number for each stream so that none idles at the end."""
    batch = _token_ids(model, backend, min(token_budget, backend.max_tokens), KEYWORD_LENGTH)
    one_round = batch.tolist() * backend.streams

    with Scheduler(backend, token_budget) as scheduler:

        def timed(rounds: int) -> Sample:
            sequences = one_round * rounds
            started = time.perf_counter()
            scheduler.embed(sequences)
            return Sample(batch.size * backend.streams * rounds, time.perf_counter() - started)

        rounds, sample = 1, timed(1)
        if sample.seconds > 3 * SAMPLE_SECONDS:  # too long for being the first to matter
            return sample
        while True:
            rounds = math.ceil(rounds * SAMPLE_SECONDS / sample.seconds)
            sample = timed(rounds)
            if sample.seconds >= SAMPLE_SECONDS / 2:
                return sample


def _token_ids(model: Model, backend: Backend, tokens: int, length: int) -> np.ndarray:
    """A batch of at most this many tokens. Which tokens they are makes no difference to the time."""
    length = min(max(length, math.ceil(tokens / backend.max_rows)), tokens, model.max_length)
    rows = min(tokens // length, backend.max_rows)
    return np.random.default_rng(0).integers(model.vocabulary_size, size=(rows, length), dtype=np.int32)

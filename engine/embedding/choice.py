"""Which back end does the work, and why."""

from dataclasses import dataclass

from engine.embedding.backend import Backend
from engine.embedding.cpu import CpuBackend
from engine.embedding.gpu.errors import GpuError
from engine.embedding.gpu.libraries import load_libraries
from engine.embedding.model import Model
from engine.errors import InputError
from engine.progress import Progress, silent

BACKENDS = ("auto", "cpu", "tensorrt")


@dataclass(frozen=True)
class Chosen:
    backend: Backend
    reason: str


def open_backend(
    model: Model, wanted: str = "auto", progress: Progress = silent, streams: int | None = None
) -> Chosen:
    if wanted not in BACKENDS:
        raise InputError(f"There is no back end called {wanted!r}. Choose one of: {', '.join(BACKENDS)}.")
    if wanted == "cpu":
        return Chosen(CpuBackend(model, streams), "The CPU was asked for.")
    try:
        load_libraries()
        raise GpuError("the TensorRT back end is unfinished")
    except GpuError as error:
        if wanted == "tensorrt":
            raise InputError(f"TensorRT cannot be used: {error}. Run `keygrove doctor`.") from error
        return Chosen(CpuBackend(model, streams), f"No GPU is in use: {error}.")

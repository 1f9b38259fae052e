"""The seam between the scheduler and the hardware."""

from typing import Protocol

import numpy as np


class Backend(Protocol):
    name: str  # "cpu" or "tensorrt"
    precision: str  # "fp32", "bf16", "int16", "int8" or "fp16"
    device: str  # the processor's or GPU's name
    streams: int  # how many `run` calls at once keep the device busy
    token_budget: int  # the untuned number of tokens a batch, padding included
    max_tokens: int  # no batch may hold more tokens than this, padding included
    max_rows: int  # no batch may hold more texts than this

    def run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Turn int32 [rows, length] token ids and their 0/1 mask into float32 unit vectors.

        Blocks until the batch is done. Safe to call from `streams` threads at once.
        """

    def close(self) -> None: ...

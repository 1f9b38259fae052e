"""Room for a working copy of many vectors, without holding them all in memory."""

import os
import tempfile
from pathlib import Path

import numpy as np

IN_MEMORY_UP_TO = 256 * 10**6  # bytes: 170,000 of the default model's vectors


def scratch_vectors(count: int, dimensions: int, folder: Path) -> np.ndarray:
    """Unset float32 rows. Many are mapped from a nameless file, which the system can page out at need."""
    size = 4 * count * dimensions
    if size <= IN_MEMORY_UP_TO or not os.access(folder, os.W_OK):
        return np.empty((count, dimensions), np.float32)
    with tempfile.TemporaryFile(dir=folder) as file:
        if hasattr(os, "posix_fallocate"):  # a disk that fills under a mapping would kill the process
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, np.float32, "w+", shape=(count, dimensions)))

"""What embedding hands to clustering."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class VectorChunk:
    rows: np.ndarray  # int64 positions in the list of texts
    vectors: np.ndarray  # float32 unit vectors, one per row
    readable: np.ndarray  # False where the model knows none of the text's tokens

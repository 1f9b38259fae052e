"""Token sequences as the two arrays that a back end takes."""

from collections.abc import Sequence
from itertools import chain

import numpy as np


def padded(
    sequences: Sequence[Sequence[int]], pad_id: int = 0, width: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Ids and their mask, by default as wide as the longest. Any valid id serves under the mask."""
    lengths = np.array([len(each) for each in sequences])
    mask = np.arange(width or lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int32)
    ids[mask] = np.fromiter(chain.from_iterable(sequences), np.int32)
    return ids, mask.astype(np.int32)

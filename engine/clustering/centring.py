"""Take each keyword's niche out of its vector, so that a shared head term stops counting as likeness."""

import numpy as np

from engine.clustering.arrays import unit
from engine.clustering.kmeans import kmeans
from engine.clustering.space import Space

_KEYWORDS_PER_CENTRE = 2000
_MOST_CENTRES = 256
_TEMPERATURE = 0.1  # soft enough to leave no seam between niches
_SHRINKAGE = 500  # a list this long is centred by half; full centring tears a short list apart


def fit_centres(space: Space) -> np.ndarray:
    """A row for each niche."""
    rows = np.flatnonzero(space.readable & (space.leaders == np.arange(len(space.leaders))))
    if not len(rows):
        return np.zeros((1, space.vectors.shape[1]), np.float32)
    count = int(np.clip(round(len(rows) / _KEYWORDS_PER_CENTRE), 1, _MOST_CENTRES))
    means, shares = kmeans(space.vectors, rows, count, sample=max(10_000, 200 * count), rounds=12)
    sizes = shares * len(rows)
    return (means * (sizes / (sizes + _SHRINKAGE))[:, None]).astype(np.float32)


def centred(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    blend = np.exp((vectors @ unit(centres.copy()).T - 1) / _TEMPERATURE)
    blend /= blend.sum(1, keepdims=True)
    return unit(vectors - blend @ centres)

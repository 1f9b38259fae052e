"""Seeded k-means on a sample. scikit-learn's takes longer to import than this takes to run."""

import numpy as np

from engine.clustering.arrays import group_sums, unit


def kmeans(
    vectors: np.ndarray, rows: np.ndarray, count: int, sample: int, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """The means of up to `count` groups of these rows, and the share of the rows in each."""
    random = np.random.default_rng(0)
    if len(rows) > sample:
        rows = np.sort(random.choice(rows, sample, replace=False))
    points = np.asarray(vectors[rows], np.float32)
    means = points[random.choice(len(points), count, replace=False)]
    for _ in range(rounds):
        groups = (points @ unit(means).T).argmax(1)
        sizes = np.bincount(groups, minlength=len(means))
        means = group_sums(points, groups, len(means))[sizes > 0]
        sizes = sizes[sizes > 0]
        means /= sizes[:, None]
    return means, sizes / len(points)

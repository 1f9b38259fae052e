"""How closely the members of each cluster sit together. A negative label is no cluster."""

import numpy as np

from engine.clustering.arrays import blocks, group_sums
from engine.clustering.features import Features


def cluster_means(features: Features, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ids in order, mean vectors and sizes. The dot of two means is the clusters' mean similarity."""
    rows, groups, ids, sizes = _members(labels)
    means = np.zeros((len(ids), features.dimensions), np.float32)
    for block in blocks(len(rows)):
        first, last = groups[block.start], groups[block.stop - 1] + 1
        means[first:last] += group_sums(features.take(rows[block]), groups[block] - first, last - first)
    means /= sizes[:, None]
    return ids, means, sizes


def centrality(features: Features, labels: np.ndarray) -> np.ndarray:
    """Each keyword's mean similarity to the other members of its cluster, or NaN where there are none."""
    rows, groups, _, sizes = _members(labels)
    company = np.full(len(labels), -1)
    company[rows] = np.where(sizes[groups] > 1, groups, -1)
    rows, groups, _, sizes = _members(company)
    means = cluster_means(features, company)[1]
    scores = np.full(len(labels), np.nan, np.float32)
    for block in blocks(len(rows)):
        size = sizes[groups[block]]
        with_itself = np.vecdot(features.take(rows[block]), means[groups[block]])
        scores[rows[block]] = (with_itself * size - 1) / (size - 1)
    # Rounded, so that the two members of a pair tie exactly.
    return scores.round(5)


def _members(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The clustered rows, cluster by cluster, with each one's place among the ids."""
    labels = np.asarray(labels)
    rows = np.flatnonzero(labels >= 0)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    ids, sizes = np.unique(labels[rows], return_counts=True)
    return rows, np.repeat(np.arange(len(ids)), sizes), ids, sizes

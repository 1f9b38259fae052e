"""How well one grouping of keywords agrees with another."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float


def bcubed(truth: np.ndarray, labels: np.ndarray) -> Score:
    """B-cubed: for each keyword, the share of its cluster that belongs with it, and the reverse.

    On either side, a negative label is a cluster of one. Labels may also be text.
    """
    truth, labels = numbered(truth), numbered(labels)
    if not len(truth):
        return Score(1.0, 1.0, 1.0)
    width = int(labels.max()) + 1
    pairs, shared = np.unique(truth.astype(np.int64) * width + labels, return_counts=True)
    return score_cells(shared, np.bincount(truth)[pairs // width], np.bincount(labels)[pairs % width])


def score_cells(shared: np.ndarray, truth_sizes: np.ndarray, cluster_sizes: np.ndarray) -> Score:
    """B-cubed from the size of each overlap of a true group with a cluster, and the sizes of the two."""
    squares = shared.astype(np.float64) ** 2 / shared.sum()
    precision, recall = float((squares / cluster_sizes).sum()), float((squares / truth_sizes).sum())
    return Score(precision, recall, 2 * precision * recall / (precision + recall))


def numbered(labels: np.ndarray) -> np.ndarray:
    """The same groups as 0..g-1, with each negative label a group of its own."""
    labels = np.asarray(labels)
    if labels.dtype.kind in "if":
        labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)

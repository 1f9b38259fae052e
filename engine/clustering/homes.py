"""Which other clusters a keyword could belong to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.clustering.arrays import blocks
from engine.clustering.cohesion import cluster_means
from engine.clustering.features import Features


@dataclass(frozen=True, eq=False)
class Offers:
    rows: np.ndarray
    clusters: np.ndarray  # places in `Homes.ids`
    similarity: np.ndarray  # the keyword's mean similarity to the cluster's members


@dataclass(frozen=True, eq=False)
class Homes:
    """Clusters, numbered by their place in `ids`."""

    features: Features
    ids: np.ndarray
    means: np.ndarray
    sizes: np.ndarray
    places: np.ndarray  # of each row's cluster, or -1

    @cached_property
    def marks(self) -> np.ndarray:
        """The term of each keep-apart rule that each cluster holds; -1 for none."""
        marks = np.full((len(self.ids), self.features.marks.shape[1]), -1, np.int32)
        rows = np.flatnonzero(self.places >= 0)
        np.maximum.at(marks, self.places[rows], self.features.marks[rows])
        return marks

    def offers(self, rows: np.ndarray, near: np.ndarray) -> Offers:
        """For each keyword, the clusters of the rows `near` it (-1 pads), its own included; best first."""
        clusters = np.sort(np.where(near >= 0, self.places[near], -1), axis=1)
        wanted = (clusters >= 0) & (np.diff(clusters, axis=1, prepend=-1) != 0)
        similarity = np.zeros(clusters.shape, np.float32)
        for block in blocks(len(rows), 256):
            lines, columns = np.nonzero(wanted[block])
            vectors = self.features.take(rows[block])
            similarity[block][lines, columns] = np.vecdot(
                vectors[lines], self.means[clusters[block][lines, columns]]
            )
        lines = np.nonzero(wanted)[0]
        order = np.lexsort((-similarity[wanted], lines))
        return Offers(rows[lines[order]], clusters[wanted][order], similarity[wanted][order])


def find_homes(features: Features, labels: np.ndarray) -> Homes:
    """A negative label is no cluster."""
    ids, means, sizes = cluster_means(features, labels)
    return Homes(features, ids, means, sizes, np.where(labels >= 0, np.searchsorted(ids, labels), -1))

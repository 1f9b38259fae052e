"""Average linkage on a neighbour graph, in rounds of many merges at once."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.arrays import blocks, distinct_pairs, pair_dots, pair_keys
from engine.clustering.rules import clash
from engine.clustering.settings import SCALE


@dataclass(frozen=True, eq=False)
class Links:
    """Pairs of clusters that may merge."""

    a: np.ndarray
    b: np.ndarray
    similarity: np.ndarray
    measured: np.ndarray  # when, on the forest's clock; once either end has grown, the figure is a ceiling

    def __getitem__(self, which: np.ndarray) -> "Links":
        return Links(self.a[which], self.b[which], self.similarity[which], self.measured[which])

    @classmethod
    def joined(cls, parts: list["Links"]) -> "Links":
        columns = zip(*((part.a, part.b, part.similarity, part.measured) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


class Forest:
    """Clusters under construction. Each is known by its first leaf, and holds its leaves as a linked list."""

    def __init__(self, vectors: np.ndarray, marks: np.ndarray, max_size: int | None) -> None:
        count = len(vectors)
        self.means = vectors  # overwritten: the mean similarity of two clusters is the dot of their means
        self.marks = marks
        self.max_size = max_size or count
        self.sizes = np.ones(count, np.int32)
        self.joins = np.full(count, -1, np.int16)  # the level at which a leaf joins the one before it
        self._levels = np.full(count, SCALE, np.int16)
        self._parents = np.arange(count, dtype=np.int32)
        self._last = np.arange(count, dtype=np.int32)
        self._next = np.full(count, -1, np.int32)
        self._grown = np.zeros(count, np.int32)
        self._clock = 0

    def roots(self) -> np.ndarray:
        """The cluster of every leaf."""
        while not np.array_equal(above := self._parents[self._parents], self._parents):
            self._parents = above
        return self._parents

    def open_clusters(self) -> np.ndarray:
        """The clusters with room to grow."""
        return np.flatnonzero((self._parents == np.arange(len(self.sizes))) & (self.sizes < self.max_size))

    def order(self) -> np.ndarray:
        following, order = self._next.tolist(), []
        for leaf in np.flatnonzero(self.joins < 0).tolist():
            while leaf >= 0:
                order.append(leaf)
                leaf = following[leaf]
        return np.array(order, np.int32)

    def allowed(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        fits = self.sizes[a] + self.sizes[b] <= self.max_size
        return fits & ~clash(self.marks[a], self.marks[b]) if self.marks.size else fits

    def link(self, a: np.ndarray, b: np.ndarray) -> Links:
        """Measure the links between the clusters that hold these pairs of leaves."""
        roots = np.append(self.roots(), np.int32(-1))
        a, b = distinct_pairs(roots[a], roots[b])
        allowed = self.allowed(a, b)
        a, b = a[allowed], b[allowed]
        return Links(a, b, pair_dots(self.means, a, b), np.full(len(a), self._clock, np.int32))

    def merge(self, a: np.ndarray, b: np.ndarray, similarity: np.ndarray) -> None:
        """Append each cluster in `b` to the one in `a`. No cluster may appear twice."""
        # Never above a level inside either part, so that clusters nest.
        levels = np.minimum(
            np.rint(similarity.clip(0, 1) * SCALE), np.minimum(self._levels[a], self._levels[b])
        )
        self.joins[b] = self._levels[a] = levels
        self._next[self._last[a]] = b
        self._last[a] = self._last[b]
        self._parents[b] = a
        self.marks[a] = np.maximum(self.marks[a], self.marks[b])
        self.sizes[a] += self.sizes[b]
        shares = (self.sizes[b] / self.sizes[a]).astype(np.float32)[:, None]
        for block in blocks(len(a), 256):
            means = self.means[a[block]]
            means += (self.means[b[block]] - means) * shares[block]
            self.means[a[block]] = means
        self._clock += 1
        self._grown[a] = self._grown[b] = self._clock

    def gather(self, groups: np.ndarray) -> None:
        """Join at exactly 1 the clusters whose first leaves share a group, as far as the rules allow."""
        clusters = self.open_clusters()
        while True:
            clusters = clusters[np.lexsort((clusters, *self.marks[clusters].T, groups[clusters]))]
            held = groups[clusters]
            rank = np.arange(len(held)) - np.searchsorted(held, held)
            merged = False
            for parity in (1, 0):
                second = np.flatnonzero((rank % 2 == parity) & (rank > 0))
                second = second[self.allowed(clusters[second - 1], clusters[second])]
                if merged := len(second) > 0:
                    self.merge(clusters[second - 1], clusters[second], np.ones(len(second)))
                    shared = (rank > 0) | np.append(rank[1:] > 0, False)
                    shared[second] = False
                    clusters = clusters[shared]
                    break
            if not merged:
                return

    def grow(self, links: Links, floor: float) -> Links:
        """Make every merge down to `floor`, and return the links that are left.

        A merged cluster is no nearer to a third than its nearer part was. So pairs that are each other's
        best can all merge at once, and a link below the floor need not be measured again yet.
        """
        live = links.similarity >= floor
        waiting, links = [links[~live]], links[live]
        self.roots()
        while len(links.a):
            links = self._refreshed(links)
            live = links.similarity >= floor
            waiting.append(links[~live])
            links = links[live]
            best = links[self._mutual_best(links)]
            self.merge(best.a, best.b, best.similarity)
        return Links.joined(waiting)

    def _refreshed(self, links: Links) -> Links:
        stale = np.maximum(self._grown[links.a], self._grown[links.b]) > links.measured
        a, b = distinct_pairs(self._parents[links.a[stale]], self._parents[links.b[stale]])
        allowed = self.allowed(a, b)
        a, b = a[allowed], b[allowed]
        fresh = Links(a, b, pair_dots(self.means, a, b), np.full(len(a), self._clock, np.int32))
        return Links.joined([links[~stale], fresh])

    def _mutual_best(self, links: Links) -> np.ndarray:
        # Ties fall to a hash of the pair: in row order, equidistant clusters would merge one a round.
        scrambled = pair_keys(links.a, links.b).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        scores = (links.similarity * 2**20).astype(np.int64) << 40 | (scrambled >> np.uint64(24)).view(
            np.int64
        )
        best = np.full(len(self.sizes), np.iinfo(np.int64).min)
        np.maximum.at(best, links.a, scores)
        np.maximum.at(best, links.b, scores)
        chosen = np.flatnonzero((scores == best[links.a]) & (scores == best[links.b]))
        # A pair can be listed twice, so each cluster is claimed by one link only.
        best[links.a[chosen]] = chosen
        best[links.b[chosen]] = chosen
        return chosen[(best[links.a[chosen]] == chosen) & (best[links.b[chosen]] == chosen)]

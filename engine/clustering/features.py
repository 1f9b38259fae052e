"""The vectors that keywords are compared by, worked out as they are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.clustering.arrays import blocks, distinct_pairs, listed_pairs, pair_dots, unit
from engine.clustering.centring import centred
from engine.clustering.neighbours import Nearest, search
from engine.clustering.rules import clash, rule_marks
from engine.clustering.scratch import scratch_vectors
from engine.clustering.settings import DISTANCES, Similarity
from engine.clustering.space import Space, link_copies
from engine.clustering.wording import WIDTH, Wording, build_wording
from engine.errors import InputError

_WORDING_SHARE = 0.35  # keywords with no word in common then stay under the default threshold


@dataclass(frozen=True, eq=False)
class Context:
    rows: np.ndarray  # the keywords that have search results
    vectors: np.ndarray  # the raw unit vector of each one's results


@dataclass(frozen=True, eq=False)
class Features:
    space: Space
    centres: np.ndarray
    texts: Sequence[str]
    similarity: Similarity
    context: Context | None

    @property
    def count(self) -> int:
        return len(self.texts)

    @property
    def readable(self) -> np.ndarray:
        return self.space.readable

    @property
    def dimensions(self) -> int:
        return self.space.vectors.shape[1] + (WIDTH if self.similarity.distance == "wording" else 0)

    @cached_property
    def marks(self) -> np.ndarray:
        return rule_marks(self.texts, self.similarity.keep_apart)

    @cached_property
    def leaders(self) -> np.ndarray:
        """For each row, the one that stands for all rows with the same features."""
        rows, leaders = np.arange(self.count), self.space.leaders
        if self.similarity.distance == "wording":
            return rows
        return (
            np.where(np.isin(leaders, leaders[self.context.rows]), rows, leaders) if self.context else leaders
        )

    @cached_property
    def neighbours(self) -> np.ndarray:
        k, leaders = self.similarity.neighbours, self.leaders
        # Search results and spelling can bring together keywords that the model puts far apart.
        if k <= self.space.neighbours.shape[1] and not self.context and self.similarity.distance != "wording":
            return self.space.neighbours[:, :k]
        rows = np.flatnonzero(self.readable & (leaders == np.arange(self.count)))
        found = search(self.take(slice(None)), rows, rows, k)
        graph = Nearest.empty(self.count, k)
        graph.rows[rows] = found.rows
        link_copies(graph, leaders)
        return graph.rows

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> np.ndarray:
        """Float32 unit vectors, in a new array."""
        rows = np.arange(*rows.indices(self.count)) if isinstance(rows, slice) else np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        vectors = scratch_vectors(len(rows), self.dimensions, self.space.folder)
        for block in blocks(len(rows), 1024):
            vectors[block] = self._vectors(rows[block])
        return vectors

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair of neighbours that the rules allow, once, with its similarity."""
        a, b = distinct_pairs(*listed_pairs(self.neighbours))
        allowed = ~clash(self.marks[a], self.marks[b])
        a, b = a[allowed], b[allowed]
        return a, b, np.minimum(pair_dots(self.take(slice(None)), a, b), 1)

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        vectors = self.space.vectors[rows]
        if self.context:
            places, weight = self._context_places[rows], self.similarity.serp_weight
            has = places >= 0
            vectors[has] = unit((1 - weight) * vectors[has] + weight * self.context.vectors[places[has]])
        if self.similarity.distance != "cosine":
            vectors = centred(vectors, self.centres)
        if self.similarity.distance == "wording":
            spelling = self._wording.take(rows)
            vectors = unit(np.hstack([vectors * (1 - _WORDING_SHARE) ** 0.5, spelling * _WORDING_SHARE**0.5]))
        return vectors

    @cached_property
    def _wording(self) -> Wording:
        return build_wording(self.texts)

    @cached_property
    def _context_places(self) -> np.ndarray:
        places = np.full(self.count, -1, np.int32)
        if self.context:
            places[self.context.rows] = np.arange(len(self.context.rows))
        return places


def build_features(
    space: Space,
    centres: np.ndarray,
    texts: Sequence[str],
    similarity: Similarity,
    context: Context | None = None,
) -> Features:
    if similarity.distance not in DISTANCES:
        raise InputError(f"There is no distance '{similarity.distance}'. Use {', '.join(DISTANCES)}.")
    if similarity.neighbours < 1:
        raise InputError(f"The number of neighbours is {similarity.neighbours}. Use 1 or more.")
    if similarity.max_size is not None and similarity.max_size < 1:
        raise InputError(f"The maximum cluster size is {similarity.max_size}. Use 1 or more, or set none.")
    if not 0 <= similarity.serp_weight <= 1:
        raise InputError(f"The SERP weight is {similarity.serp_weight}. Use a number from 0 to 1.")
    if len(texts) != len(space.vectors):
        raise ValueError(f"{len(texts)} texts for {len(space.vectors)} vectors")
    blended = context is not None and len(context.rows) > 0 and similarity.serp_weight > 0
    return Features(space, centres, texts, similarity, context if blended else None)

"""The links between clusters, and the level at which each would merge."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.arrays import listed_pairs, row_dots

# These were chosen on the labelled sets, and checked by leaving one out at a time (docs/clustering.md).
_BOND_SHARE = 0.3  # of a level; the rest is mean similarity
_FADE = 0.3  # a vote falls to 1/e this far down the neighbour list
_HUB_DAMPING = 0.35
_CROWDING_COST, _USUAL_CROWDING = 0.12, 0.73
_SPARSEST = 0.5  # the least crowding counted, or a list of strangers would join up
_PIVOT = 0.7  # the default threshold
# A mean similarity of 0.83 merges by the default, whatever the bond. Without this floor, head terms are left
# alone: their votes are spread over so many neighbours that no one bond is strong.
_NEAR_COPY_SLOPE = 1.75


@dataclass(frozen=True, eq=False)
class Links:
    a: np.ndarray
    b: np.ndarray
    votes: np.ndarray  # how strongly the keywords on each side list those on the other as neighbours
    similarity: np.ndarray  # the mean over all pairs of their keywords
    exact: np.ndarray  # False where `similarity` is only a ceiling, kept from before one side grew

    def __getitem__(self, which: np.ndarray) -> "Links":
        return Links(*(column[which] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: list["Links"]) -> "Links":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def level(similarity: np.ndarray, bond: np.ndarray, crowding: np.ndarray) -> np.ndarray:
    """`bond` is the share of the smaller cluster's votes that it exchanges with the other."""
    blended = (1 - _BOND_SHARE) * similarity + _BOND_SHARE * np.sqrt(bond)
    blended += _CROWDING_COST * (_USUAL_CROWDING - crowding)
    # Few blends pass 0.85, so those above the default are spread out to fill the top of the slider.
    blended = np.minimum(np.maximum(blended, 2 * blended - _PIVOT), np.maximum(similarity, _PIVOT))
    return np.maximum(blended, 1 - _NEAR_COPY_SLOPE * (1 - similarity))


def neighbour_links(vectors: np.ndarray, neighbours: np.ndarray) -> tuple[Links, np.ndarray, np.ndarray]:
    """Let each row vote for its neighbours, the nearest most.

    Also gives each row's total of votes, and its crowding: its mean similarity to its five nearest.
    """
    count, k = neighbours.shape
    similarity = row_dots(vectors, np.arange(count), neighbours)
    by_rank = np.exp(-np.arange(k, dtype=np.float32) / (_FADE * k))
    votes = np.empty_like(similarity)
    np.put_along_axis(votes, np.argsort(-similarity, axis=1, kind="stable"), by_rank, axis=1)
    a, b = listed_pairs(neighbours)
    links = Links(a, b, votes.ravel(), similarity.ravel(), np.ones(len(a), bool))[b >= 0]

    def totals() -> np.ndarray:
        both = np.bincount(links.a, links.votes, count) + np.bincount(links.b, links.votes, count)
        # A list too short to fill the neighbour lists must not make its few links look strong.
        return np.maximum(both, by_rank.sum() * (neighbours[:, 0] >= 0)).astype(np.float32)

    # A head term is everyone's neighbour, and would otherwise gather one giant cluster.
    damping = (2 * by_rank.sum() / np.maximum(totals(), 1e-6)) ** _HUB_DAMPING
    links.votes[:] *= damping[links.a] * damping[links.b]
    crowding = np.sort(similarity, axis=1)[:, -5:].clip(0).mean(1).clip(_SPARSEST)
    return links, totals(), crowding

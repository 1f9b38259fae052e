"""Finds places for added keywords on a map that the analyst already knows."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from engine.clustering.arrays import blocks, listed_pairs
from engine.clustering.neighbours import search
from engine.clustering.space import Space
from engine.layout.framing import RADIUS, distinct_rows, fanned_out, gathered, patch_beside, uncrowded
from engine.layout.projection import sketch

# A neighbour this far from the nearest one belongs to another island, and hardly pulls.
_ISLAND = RADIUS / 25
# Keywords of different niches are seldom as alike as this; on the raw cosine of the default model.
_RELATED = 0.6
_AKIN = 0.5  # enough to link the keywords of one niche
# This many linked keywords, none of them related to the old ones, are a new niche.
_NICHE = 30


def extend_layout(layout: np.ndarray, space: Space) -> np.ndarray:
    """The old rows stay exactly where they were. A new niche gets new ground, to the right of the map."""
    old, count = len(layout), len(space.readable)
    points = np.zeros((count, 2), np.float32)
    points[:old] = layout
    placed = space.readable & (np.arange(count) < old)
    distinct = distinct_rows(space)
    waiting = distinct[distinct >= old]

    for _ in range(2):  # those related to an old keyword, then those related to them
        near, similarities = space.neighbours[waiting], space.similarities[waiting]
        near = np.where((near >= 0) & placed[near] & (similarities >= _RELATED), near, -1)
        found = (near >= 0).any(axis=1)
        _settle(points, placed, waiting[found], near[found], space)
        waiting = waiting[~found]

    niche = waiting[_linked_sizes(space, waiting) >= _NICHE] if placed.any() else waiting
    if len(niche):
        scale = np.sqrt(len(niche) / max(int(placed.sum()), len(niche) / 4))
        ground = uncrowded(gathered(sketch(space, niche))) * scale
        ground[:, 0] += points[:, 0].max() - ground[:, 0].min() + 2 * _ISLAND
        points[niche] = ground
        placed[niche] = True
    odd = waiting[~placed[waiting]]
    _settle(points, placed, odd, search(space.vectors, odd, distinct[placed[distinct]], 1).rows, space)

    copies = np.flatnonzero(space.readable & ~placed)
    points[copies] = points[space.leaders[copies]] + fanned_out(space.leaders[copies], skip=1)
    strangers = old + np.flatnonzero(~space.readable[old:])
    earlier = int(np.count_nonzero(~space.readable[:old]))
    points[strangers] = patch_beside(points[space.readable], earlier + len(strangers))[earlier:]
    return points


def _settle(points: np.ndarray, placed: np.ndarray, rows: np.ndarray, near: np.ndarray, space: Space) -> None:
    """Put each row by the first of its placed neighbours, leaning towards the others."""
    anchors = near[np.arange(len(near)), (near >= 0).argmax(axis=1)]
    spacing = RADIUS / np.sqrt(max(int(placed.sum()), 1))
    # Seeded by the size of the map, so that each month's additions step off in other directions.
    angles = np.random.default_rng(len(points)).uniform(0, 2 * np.pi, (len(rows), 1))
    for block in blocks(len(rows)):
        start = points[anchors[block]]
        gaps = points[near[block]] - start[:, None]
        known = near[block] >= 0
        pulls = known / known.cumsum(axis=1).clip(1) / (1 + (gaps**2).sum(axis=2) / _ISLAND**2) ** 2
        lean = (pulls[..., None] * gaps).sum(axis=1) / pulls.sum(axis=1, keepdims=True)
        unlike = np.linalg.norm(space.vectors[rows[block]] - space.vectors[anchors[block]], axis=1)
        step = spacing * unlike[:, None] * np.hstack([np.cos(angles[block]), np.sin(angles[block])])
        points[rows[block]] = start + lean + step
    placed[rows] = True


def _linked_sizes(space: Space, rows: np.ndarray) -> np.ndarray:
    """How many of `rows` each one can reach through neighbours that are akin."""
    places = np.full(len(space.readable) + 1, -1)
    places[rows] = np.arange(len(rows))
    a, b = listed_pairs(np.where(space.similarities[rows] >= _AKIN, places[space.neighbours[rows]], -1))
    a, b = a[b >= 0], b[b >= 0]
    components = connected_components(sparse.coo_array((a >= 0, (a, b)), (len(rows), len(rows))), False)[1]
    return np.bincount(components)[components]

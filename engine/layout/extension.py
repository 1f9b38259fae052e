"""Finds places for added keywords on a map that the analyst already knows."""

import numpy as np

from engine.clustering.arrays import blocks
from engine.clustering.neighbours import search
from engine.clustering.space import Space
from engine.layout.framing import RADIUS, distinct_rows, fanned_out, patch_beside
from engine.layout.projection import quick_layout

# A neighbour this far from the nearest one belongs to another island, and hardly pulls.
_ISLAND = RADIUS / 25
# Each round places the keywords next to one already placed; any left after these are searched for.
_ROUNDS = 3


def extend_layout(layout: np.ndarray, space: Space) -> np.ndarray:
    """The old rows stay exactly where they were."""
    old, count = len(layout), len(space.readable)
    points = np.zeros((count, 2), np.float32)
    points[:old] = layout
    placed = space.readable & (np.arange(count) < old)
    if not placed.any():
        points[old:] = quick_layout(space)[old:] + (2 * RADIUS if old else 0)
        return points
    waiting = old + np.flatnonzero(space.readable[old:])
    for _ in range(_ROUNDS):
        near = space.neighbours[waiting]
        near = np.where((near >= 0) & placed[near], near, -1)
        found = (near >= 0).any(axis=1)
        points[waiting[found]] = _beside(points, near[found])
        placed[waiting[found]] = True
        waiting = waiting[~found]
    if len(waiting):
        points[waiting] = _new_islands(points, waiting, placed, space)
    strangers = old + np.flatnonzero(~space.readable[old:])
    earlier = np.count_nonzero(~space.readable[:old])
    points[strangers] = patch_beside(points[placed], earlier + len(strangers))[earlier:]
    return points


def _beside(points: np.ndarray, near: np.ndarray) -> np.ndarray:
    """A place by the first of each line's neighbours, leaning towards the others."""
    anchors = near[np.arange(len(near)), (near >= 0).argmax(axis=1)]
    places = points[anchors]
    for block in blocks(len(near)):
        gaps = points[near[block]] - places[block, None]
        known = near[block] >= 0
        pulls = known / known.cumsum(axis=1).clip(1) / (1 + (gaps**2).sum(axis=2) / _ISLAND**2) ** 2
        places[block] += (pulls[..., None] * gaps).sum(axis=1) / pulls.sum(axis=1, keepdims=True)
    return places + fanned_out(anchors, skip=1)


def _new_islands(points: np.ndarray, rows: np.ndarray, placed: np.ndarray, space: Space) -> np.ndarray:
    """Keywords of a niche that the map has never seen gather by the placed keyword most like them."""
    known = distinct_rows(space)
    anchors = search(space.vectors, rows, known[placed[known]], 1).rows[:, 0]
    return points[anchors] + fanned_out(np.maximum(anchors, 0), skip=1)

"""The last step of any layout: strays come in, copies fan out, and unreadable keywords get a patch."""

import numpy as np

from engine.clustering.space import Space

# Strays are pulled in beyond the distance that holds this share of the keywords ...
BULK = 0.95
# ... to at most this much further out, so that they cannot squash the rest.
MARGIN = 0.25
RADIUS = 10.0  # of the bulk, in map units

_ELBOW_ROOM = 0.35  # of the gap between keywords if they were spread evenly
_NUDGES = 150_000  # keywords times rounds: about half a second
_SPACING = RADIUS / 300
_WIDEST_DISC = RADIUS / 15
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def distinct_rows(space: Space) -> np.ndarray:
    """The rows that a layout works on: one for each readable vector."""
    return np.flatnonzero(space.readable & (space.leaders == np.arange(len(space.leaders))))


def framed(points: np.ndarray, space: Space) -> np.ndarray:
    """Coordinates for every row, given `points` for the distinct ones."""
    layout = np.zeros((len(space.readable), 2), np.float32)
    if len(points):
        layout[distinct_rows(space)] = uncrowded(gathered(points))
    rows = np.flatnonzero(space.readable)
    layout[rows] = layout[space.leaders[rows]] + fanned_out(space.leaders[rows])
    strangers = np.flatnonzero(~space.readable)
    layout[strangers] = patch_beside(layout[rows], len(strangers))
    return layout


def fanned_out(anchors: np.ndarray, skip: int = 0) -> np.ndarray:
    """Offsets that fill a small disc with the points that share an anchor, so that none hides another."""
    order = np.argsort(anchors, kind="stable")
    places = np.empty(len(anchors))
    places[order] = np.arange(len(anchors)) - np.searchsorted(anchors[order], anchors[order]) + skip
    radii = np.minimum(_SPACING, _WIDEST_DISC / np.sqrt(np.bincount(anchors)[anchors])) * np.sqrt(places)
    angles = places * _GOLDEN_ANGLE
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def patch_beside(points: np.ndarray, count: int) -> np.ndarray:
    """Places off the lower right corner of `points`."""
    corner = [points[:, 0].max() + 2 * _WIDEST_DISC, points[:, 1].min()] if len(points) else [0, 0]
    return corner + fanned_out(np.zeros(count, int))


def uncrowded(points: np.ndarray) -> np.ndarray:
    """Nudge apart the points that would hide one another. A long list is only ever seen as density."""
    from scipy.spatial import KDTree

    count = len(points)
    room = _ELBOW_ROOM * RADIUS * np.sqrt(np.pi / count)
    rounds = min(60, _NUDGES // count) if 1 < count <= _NUDGES // 10 else 0
    points = points + np.random.default_rng(0).normal(scale=room / 100, size=points.shape)
    # The points swell slowly, so that they push their neighbours aside rather than jump past them.
    for gap in np.minimum(np.arange(1, rounds + 1) / 45, 1) * room:
        distances, near = KDTree(points).query(points, range(2, min(8, count) + 1))
        overlaps = np.maximum(gap - distances, 0) / distances.clip(1e-12)
        points += 0.4 * (overlaps[..., None] * (points[:, None] - points[near])).sum(axis=1)
    return points


def gathered(points: np.ndarray) -> np.ndarray:
    """Centred, with the bulk scaled to `RADIUS` and the strays just outside it."""
    points = points - np.quantile(points, [1 - BULK, BULK], axis=0).mean(axis=0)
    distances = np.linalg.norm(points, axis=1)
    bulk = float(np.quantile(distances, BULK)) or float(distances.max()) or 1.0
    ratios = np.maximum(distances / bulk, 1.0)
    pulled = 1 + MARGIN * np.tanh((ratios - 1) / MARGIN)
    return points * (RADIUS / bulk * pulled / ratios)[:, None]

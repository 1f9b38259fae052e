"""The map that is shown at once, while UMAP works; it is also where UMAP starts from.

A few hundred landmarks are laid out properly. Each keyword starts beside its nearest landmark and
is then drawn towards its neighbours, which gathers clusters into specks.
"""

import numpy as np

from engine.clustering.arrays import blocks, group_sums, unit
from engine.clustering.space import Space
from engine.layout.framing import distinct_rows, framed

# Laying out the landmarks is quadratic; this many take about a tenth of a second.
LANDMARKS = 256
SAMPLE = 5_000


def quick_layout(space: Space) -> np.ndarray:
    return framed(sketch(space, distinct_rows(space)), space)


def sketch(space: Space, rows: np.ndarray) -> np.ndarray:
    """Unframed coordinates of these rows, which are readable and distinct."""
    if not len(rows):
        return np.zeros((0, 2), np.float32)
    random = np.random.default_rng(0)
    landmarks = _landmarks(space.vectors[np.sort(random.permutation(rows)[:SAMPLE])], random)
    places = _spread_out(landmarks)
    room = _room_around(places)
    # Any two directions will do to tell apart the keywords of one landmark.
    directions = random.normal(size=(landmarks.shape[1], 2)).astype(np.float32)
    nearest, offsets = np.empty(len(rows), np.int64), np.empty((len(rows), 2), np.float32)
    for block in blocks(len(rows)):
        vectors = space.vectors[rows[block]]
        nearest[block], offsets[block] = (vectors @ landmarks.T).argmax(axis=1), vectors @ directions
    if len(rows) > LANDMARKS:
        nearest = nearest[_guides(space, rows)]
    points = np.zeros((len(space.readable), 2), np.float32)
    points[rows] = places[nearest] + 0.8 * room * (offsets - (landmarks @ directions)[nearest])
    if len(rows) > LANDMARKS:
        _draw_together(points, rows, space.neighbours, room)
    return points[rows]


def _guides(space: Space, rows: np.ndarray) -> np.ndarray:
    """Where each row's chain of nearest neighbours ends. One landmark for a chain keeps clusters whole."""
    itself = np.arange(len(rows))
    first = space.neighbours[rows, 0]
    guides = np.searchsorted(rows, first).clip(max=len(rows) - 1)
    guides = np.where(rows[guides] == first, guides, itself)
    guides = np.where(
        guides[guides] == itself, np.minimum(guides, itself), guides
    )  # a pair that point at each other
    for _ in range(4):  # each pass doubles the steps taken
        guides = guides[guides]
    return guides


def _landmarks(sample: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Unit vectors that cover the sample: a few rounds of spherical k-means."""
    landmarks = sample[random.permutation(len(sample))[:LANDMARKS]]
    for _ in range(3):
        used, nearest = np.unique((sample @ landmarks.T).argmax(axis=1), return_inverse=True)
        landmarks = unit(group_sums(sample, nearest, len(used)))
    return landmarks


def _spread_out(vectors: np.ndarray, steps: int = 200) -> np.ndarray:
    """Exact t-SNE from a PCA start. A library's takes longer to import than this does to run."""
    count = len(vectors)
    left, strengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points = np.zeros((count, 2), np.float32)
    points[:, : len(strengths)] = (left * strengths)[:, :2]
    if count <= 3:  # three points lie in a plane already
        return points
    distances = np.maximum(1 - vectors @ vectors.T, 0)
    np.fill_diagonal(distances, np.inf)
    least = distances.min(axis=1, keepdims=True)
    distances -= least
    # Never so short that a landmark like no other clings to the least unlike.
    reach = np.maximum(np.sort(distances, axis=1)[:, min(6, count - 2), None], least / 2).clip(1e-4)
    wanted = np.exp(-2 * distances / reach)
    wanted /= wanted.sum(axis=1, keepdims=True)
    wanted = (wanted + wanted.T) / (2 * count)
    velocity = np.zeros_like(points)
    for step in range(steps):
        x, y = points.T
        kernel = 1 / (1 + (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        np.fill_diagonal(kernel, 0)
        # Early exaggeration lets the niches form; easing it right off spreads each one out.
        forces = ((3 if step < steps // 4 else 0.5) * wanted - kernel / kernel.sum()) * kernel
        velocity = 0.8 * velocity + count / 4 * (forces @ points - forces.sum(axis=1)[:, None] * points)
        points += velocity
    return points


def _room_around(places: np.ndarray) -> float:
    """The usual distance from a landmark to the third nearest."""
    gaps = np.sort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)
    return float(np.median(gaps[:, min(3, (len(places) + 1) // 3)])) or 1.0


def _draw_together(points: np.ndarray, rows: np.ndarray, neighbours: np.ndarray, room: float) -> None:
    """Move each keyword towards its neighbours; one far across the map hardly pulls."""
    places = points.view(np.complex64)[:, 0]
    drawn = np.zeros(len(places) + 1, bool)  # the extra one answers for padding
    drawn[rows] = True
    for _ in range(3):
        moves = np.zeros_like(places)
        for block in blocks(len(rows)):
            chunk = rows[block]
            near = neighbours[chunk, :6]
            gaps = places[near] - places[chunk, None]
            pulls = drawn[near] / (1 + (np.abs(gaps) / (2 * room)) ** 2) / np.arange(1, near.shape[1] + 1)
            moves[chunk] = (pulls * gaps).sum(axis=1) / (pulls.sum(axis=1) + 0.5)
        places += moves

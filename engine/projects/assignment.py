"""From a method's groups to the clusters on screen: edits, then the minimum size, then ids and heads.

The browser repeats the first two steps while the slider moves (assets/map), so their order is fixed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.clustering.features import Features
from engine.projects.corrections import EXCLUDED, FREE, Corrections
from engine.projects.identity import fresh_ids, head_rows, inherited_ids

UNCLUSTERED = -1


@dataclass(frozen=True)
class Earlier:
    """The clusters as they stood just before the last `add`."""

    labels: np.ndarray  # for the rows that existed then
    heads: np.ndarray


@dataclass(frozen=True)
class Assignment:
    labels: np.ndarray  # by row: a cluster id, UNCLUSTERED or EXCLUDED
    heads: pd.Series  # by cluster id
    inherited: np.ndarray  # the ids that were passed on from before the last `add`


def assign(
    groups: np.ndarray,
    corrections: Corrections,
    min_size: int,
    weights: np.ndarray,
    ranks: np.ndarray,
    features: Features,
    earlier: Earlier,
) -> Assignment:
    overrides = corrections.overrides
    free = overrides == FREE
    sizes = np.bincount(groups[free], minlength=len(groups))
    groups = np.where(free & (sizes[groups] >= min_size), groups, -1)
    edited = np.array(list(corrections.clusters), np.int64)

    passed = inherited_ids(groups, earlier.labels, edited)
    ids = np.full(len(groups) + 1, UNCLUSTERED, np.int32)  # by group; the extra place answers for -1
    ids[passed.index] = passed
    # A cluster that keeps its id keeps its name, even when a heavier keyword has arrived.
    stayed = np.zeros(len(groups), bool)
    stayed[earlier.heads] = ids[groups[earlier.heads]] == earlier.labels[earlier.heads]

    heads = head_rows(groups, weights, ranks, features, stayed)
    taken = np.union1d(edited, earlier.labels)  # an id that has lapsed is not handed to a stranger
    fresh = fresh_ids(groups, heads.drop(passed.index), ranks, taken)
    ids[fresh.index] = fresh

    labels = np.where((overrides >= 0) | (overrides == EXCLUDED), overrides, ids[groups]).astype(np.int32)
    edited_heads = head_rows(np.maximum(overrides, -1), weights, ranks, features, np.zeros_like(stayed))
    by_id = pd.concat([heads.set_axis(ids[heads.index]), edited_heads])
    return Assignment(labels, by_id, passed.to_numpy())

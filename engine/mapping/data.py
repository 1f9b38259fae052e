"""What a map is drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# Values of `MapData.overrides`; -3 is held unclustered, and zero and above is the id of an edited cluster.
FOLLOW = -1
EXCLUDED = -2


@dataclass(frozen=True, eq=False)
class MapData:
    """Everything needed to cut and draw at any threshold. Arrays are indexed by row.

    Python and the browser apply one order: cut; take out the rows with an override; uncluster groups
    left with fewer than `min_size` rows (edited clusters are exempt); hide the rows that are not
    visible. A cluster counts if it has a visible member.
    """

    project: str  # zoom survives while this stays the same
    points_stamp: str  # changes with texts, xy, weights or ranks
    tree_stamp: str  # changes with order or joins
    texts: Sequence[str]
    xy: np.ndarray
    weights: np.ndarray
    shares: np.ndarray  # weights with close variants counted once: totals sum these
    weight_label: str
    ranks: np.ndarray  # a cluster is named and coloured by its visible member of lowest rank ...
    heads: np.ndarray  # ... but at `threshold` itself, a member listed here wins
    order: np.ndarray
    joins: np.ndarray
    groups: np.ndarray | None  # from a method other than the hierarchy: used in place of a cut
    threshold: float
    min_size: int
    overrides: np.ndarray
    edited_names: Mapping[int, str]
    visible: np.ndarray
    slider_enabled: bool = True


@dataclass(frozen=True, eq=False)
class Colouring:
    """Colour by something other than the cluster: a number or a category for each row, NA if unknown."""

    label: str
    values: ArrayLike

"""What the edit log adds up to.

An edit is a list of steps, stored as JSON, so the step names and their fields are part of the format.
Steps name rows and cluster ids, never a threshold or a model, which is why they outlast both.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.projects.terms import holding

FREE = -1  # follows the slider
EXCLUDED = -2
HELD_OUT = -3  # stays unclustered

Step = dict[str, Any]


@dataclass(frozen=True)
class EditedCluster:
    name: str
    locked: bool = False
    only_locked: bool = False  # the lock is its one edit, so unlocking hands it back to the slider
    target_url: str = ""
    status: str = ""
    note: str = ""


@dataclass(frozen=True)
class Corrections:
    places: np.ndarray  # by row: FREE, HELD_OUT or an edited cluster's id; exclusion leaves it as it was
    excluded: np.ndarray
    clusters: Mapping[int, EditedCluster]
    excluded_terms: tuple[str, ...]

    @property
    def overrides(self) -> np.ndarray:
        return np.where(self.excluded, EXCLUDED, self.places).astype(np.int32)


def replay(steps: Iterable[Step], keys: pd.Series) -> Corrections:
    places = np.full(len(keys), FREE, np.int32)
    excluded = np.zeros(len(keys), bool)
    by_hand = np.zeros(len(keys), bool)  # restoring a term does not bring these back
    clusters: dict[int, EditedCluster] = {}
    terms: dict[str, None] = {}
    for step in steps:
        match step:
            case {"do": "open", "cluster": cluster, "name": name}:
                clusters[cluster] = EditedCluster(name)
            case {"do": "set", "cluster": cluster, "fields": values}:
                clusters[cluster] = replace(clusters[cluster], **values)
            case {"do": "place", "rows": rows, "in": place}:
                places[rows] = place
                if step.get("restore"):
                    excluded[rows] = by_hand[rows] = False
            case {"do": "join", "rows": rows, "in": cluster, "beside": anchor}:
                # New keywords follow an old member, unless the edit that put it there has been undone.
                if places[anchor] == cluster:
                    places[rows] = cluster
            case {"do": "exclude", "rows": rows, "on": on}:
                excluded[rows] = by_hand[rows] = on
            case {"do": "exclude", "term": term, "on": True}:
                excluded |= holding(keys, [term])
                terms[term] = None
            case {"do": "exclude", "term": term, "on": False}:
                terms.pop(term, None)
                excluded &= ~holding(keys, [term]) | holding(keys, terms) | by_hand
            case _:
                raise ValueError(f"Unknown step in the edit log: {step.get('do')!r}")
    occupied = set(np.unique(places[places >= 0]).tolist())
    live = {cluster: edited for cluster, edited in clusters.items() if cluster in occupied}
    return Corrections(places, excluded, live, tuple(terms))

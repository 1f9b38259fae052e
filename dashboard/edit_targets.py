"""Where keywords could be moved to: the likely clusters, or any by name."""

import numpy as np
import pandas as pd

from engine.clustering.cohesion import cluster_means
from engine.projects.view import View

# Enough to rank a handful of clusters, and quick however large they are.
_SAMPLE = 200
_NEAR = 1000
_MEMBERS = 10_000


def likely_targets(view: View, rows: np.ndarray) -> pd.Index:
    """Ids of the clusters around these keywords, the most similar first."""
    features, labels = view.features, view.labels
    sample = _thinned(rows, _SAMPLE)
    centre = features.space.vectors[sample].mean(axis=0)
    near, _ = features.space.nearest(centre / (np.linalg.norm(centre) or 1), _NEAR)
    near = np.concatenate([near, sample, features.neighbours[sample].ravel()])
    others = np.isin(labels, labels[near[near >= 0]]) & (labels >= 0)
    others[rows] = False
    members = _thinned(np.flatnonzero(others), _MEMBERS)
    sampled = np.full(len(labels), -1)
    sampled[members] = labels[members]
    ids, means, _ = cluster_means(features, sampled)
    return pd.Index(ids[np.argsort(-(means @ features.take(sample).mean(axis=0)), kind="stable")])


def matching_targets(view: View, likely: pd.Index, query: str) -> pd.Series:
    """Names that hold every word of the query, by id: the exact name, the likely, then the heaviest."""
    names = view.all_names.reindex(likely.append([view.clusters.index, view.all_names.index]).unique())
    words = query.lower().split()
    for word in words:
        names = names[names.str.lower().str.contains(word, regex=False)]
    return names.iloc[np.argsort((names.str.lower() != " ".join(words)).to_numpy(), kind="stable")]


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: len(rows) // most + 1]

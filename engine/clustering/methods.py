"""The ways to group keywords, behind one call."""

import numpy as np
import pandas as pd

from engine.clustering.density import density_groups
from engine.clustering.features import Features
from engine.clustering.hierarchy import Hierarchy, cut
from engine.clustering.keyword_graph import keyword_graph
from engine.clustering.leftovers import attach_leftovers
from engine.clustering.leiden import leiden_groups
from engine.clustering.rules import enforce
from engine.clustering.scores import numbered
from engine.clustering.serp_overlap import overlap_groups
from engine.clustering.settings import METHODS, Grouping
from engine.errors import InputError
from engine.progress import Progress, silent

EXPLANATIONS = {
    "hierarchy": "Joins the most similar groups first. Redraws as you drag, and suits most lists.",
    "leiden": "Finds communities of keywords that are closely linked to one another.",
    "hdbscan": "Finds dense pockets of keywords, and leaves the stragglers between them unclustered.",
    "serp": "Groups keywords for which Google shows the same pages. Needs imported search results.",
}
LINKAGES = ("soft", "hard")


def group(
    features: Features,
    hierarchy: Hierarchy,
    grouping: Grouping,
    serps: pd.DataFrame,
    weights: np.ndarray,
    progress: Progress = silent,
) -> np.ndarray:
    """A group for each row, numbered from 0, before edits and the minimum size; the rules hold."""
    threshold = grouping.threshold
    if threshold is None:
        raise ValueError("the model's default threshold is filled in before grouping")
    progress("Grouping keywords")
    match grouping.method:
        case "hierarchy":
            groups = cut(hierarchy, threshold)
        case "leiden":
            groups = leiden_groups(
                keyword_graph(features, hierarchy), threshold, grouping.resolution, progress
            )
        case "hdbscan":
            groups = density_groups(keyword_graph(features, hierarchy), threshold, grouping, progress)
        case "serp":
            if grouping.linkage not in LINKAGES:
                raise InputError(f"There is no SERP linkage '{grouping.linkage}'. Use soft or hard.")
            groups = overlap_groups(
                serps, weights, grouping.shared_urls, grouping.linkage == "hard", progress
            )
        case other:
            raise InputError(f"There is no method '{other}'. Use {', '.join(METHODS)}.")
    if grouping.method != "hierarchy":  # which obeyed the rules as it was built
        groups = enforce(features, numbered(groups))
    if grouping.attach_leftovers:
        progress("Attaching leftovers")
        groups = numbered(attach_leftovers(features, hierarchy, groups, grouping.min_size))
    return groups

"""A view as the map takes it. The stamps tell the browser which of its arrays are still good."""

import numpy as np

from engine.mapping.data import MapData
from engine.projects.stages import digest
from engine.projects.totals import spread_over_variants
from engine.projects.view import View


def map_data(view: View, project: str, layout: np.ndarray, final: bool, tree: str) -> MapData:
    state, settings = view.state, view.settings
    grouping = settings.grouping
    by_volume = settings.weight == "volume"
    cuts_in_browser = grouping.method == "hierarchy" and not grouping.attach_leftovers
    return MapData(
        project=digest(project, settings.model),
        points_stamp=digest(project, settings.model, state.files, settings.weight, final),
        tree_stamp=digest(project, tree),
        texts=view.texts,
        xy=layout,
        weights=view.weights,
        shares=spread_over_variants(view.listing.keywords, view.weights) if by_volume else view.weights,
        weight_label=view.weight_label,
        ranks=view.ranks,
        heads=view.heads.to_numpy(np.int32),
        order=view.hierarchy.order,
        joins=view.hierarchy.joins,
        groups=None if cuts_in_browser else view.groups,
        threshold=view.threshold,
        min_size=grouping.min_size,
        overrides=view.corrections.overrides,
        edited_names={cluster: each.name for cluster, each in view.corrections.clusters.items()},
        visible=view.passed,
        slider_enabled=grouping.method != "serp",
    )

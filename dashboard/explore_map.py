"""The left half of Explore: the map, wired to the project and the selection."""

from dataclasses import replace

import pandas as pd

from dashboard.background import change_settings, wanted_settings
from dashboard.map_component import Selection, keyword_map
from dashboard.selection import Selected, clear_selection, select_area, select_clusters_of
from engine.projects.project import Project
from engine.projects.view import View


def show_map(project: Project, view: View, chosen: Selected, found: pd.DataFrame | None) -> None:
    def select(selection: Selection) -> None:
        clear_selection()
        if selection.kind == "click" and view.labels[selection.rows[0]] >= 0:
            select_clusters_of(selection.rows)
        elif selection.kind != "clear":
            select_area(selection.rows)

    data = project.map_data(view)
    if data.groups is not None:  # a slower method: the slider stays where it was dropped while that works
        data = replace(data, threshold=wanted_settings().threshold)
    keyword_map(
        data,
        key="map",
        selected=chosen.rows,
        found=() if found is None else found.index.to_numpy(),
        on_threshold=lambda threshold: change_settings(threshold=threshold),
        on_select=select,
    )

"""The left half of Explore: the map, wired to the project and the selection."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from dashboard.background import change_settings, wanted_settings
from dashboard.explore_colours import page_colouring
from dashboard.explore_serps import show_shared_urls
from dashboard.extras import extra
from dashboard.map_component import Fit, Selection, keyword_map
from dashboard.selection import Selected, clear_selection, select_area, select_clusters_of
from engine.clustering.fit import fit_to_google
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
    with st.container(key="map-corner", horizontal=True, vertical_alignment="center", width="content"):
        colouring, fit = page_colouring(view), _fit(view, data.tree_stamp)
        show_shared_urls(view, chosen)
    keyword_map(
        data,
        key="map",
        selected=chosen.rows,
        found=() if found is None else found.index.to_numpy(),
        colouring=colouring,
        fit=fit,
        on_threshold=lambda threshold: change_settings(threshold=threshold),
        on_select=select,
    )


def _fit(view: View, tree_stamp: str) -> Fit | None:
    """Only for the hierarchy, whose cuts the curve scores."""
    keywords = view.listing.keywords
    has_evidence = len(view.serps) or "parent_topic" in keywords or "url" in keywords
    if view.settings.grouping.method != "hierarchy" or not has_evidence:
        return None
    stamp = f"{tree_stamp}-{len(view.state.files)}"
    found = extra("fit", view, stamp, lambda: fit_to_google(view.hierarchy, keywords, view.serps))
    if found.working or not (fit := found.value):
        return None
    return Fit(fit.thresholds, fit.agreement, fit.best, f"the {fit.evidence} of {fit.keywords:,} keywords")

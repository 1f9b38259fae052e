"""The row of controls above the map."""

import pandas as pd
import streamlit as st

from dashboard.background import setting, wanted_settings
from dashboard.explore_advanced import departures, show_advanced_panel
from dashboard.explore_colours import show_colour_choice
from dashboard.explore_filters import conditions, show_filter_panel, show_filter_strip
from dashboard.explore_rules import show_rule_panel
from dashboard.figures import label
from dashboard.selection import clear_selection
from dashboard.session import project_id, project_state
from engine.folders import ASSETS
from engine.projects.project import Project
from engine.projects.settings import Settings
from engine.projects.view import View


def show_toolbar(project: Project, view: View) -> pd.DataFrame | None:
    """Returns the visible keywords that the search found, or None when nothing is searched for."""
    st.html(ASSETS / "controls.css")
    settings = wanted_settings()
    # One container for both rows, so that a filter's strip does not move the map and remount it.
    with st.container(key="controls", gap=None):
        with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
            query = st.text_input(
                "Search",
                type="search",
                placeholder="Search by text or meaning",
                live="400ms",
                key=f"search-{project_id()}",
                on_change=clear_selection,
                label_visibility="collapsed",
            )
            show_colour_choice(view)
            st.selectbox(
                "Weight by",
                project.weights_available,
                format_func=lambda name: "Keyword count" if name == "keywords" else label(name),
                filter_mode=None,
                width=205,
                **setting("weight", settings.weight),
            )
            st.number_input("Minimum size", 1, width=220, **setting("min_size", settings.grouping.min_size))
            _show_panels(view, settings)
        show_filter_strip(view)
    return _search(project, view, query.strip()) if query.strip() else None


def _show_panels(view: View, settings: Settings) -> None:
    """They open over the tables, so that the map stays in sight while it changes."""
    badges = ""
    for name, title, show, count in (
        ("filters", "Filters", show_filter_panel, len(list(conditions(settings.filter)))),
        ("rules", "Keep apart", show_rule_panel, len(settings.similarity.keep_apart)),
        ("advanced", "Advanced", show_advanced_panel, len(departures(settings))),
    ):
        # The count is drawn by a style, because a popover closes when its label changes.
        badges += f'.st-key-open-{name} {{ --count: "{count}"; }}' if count else ""
        popover = st.popover(title, key=f"open-{name}", on_change="rerun")
        if popover.open:
            with popover, st.container(key=f"panel-{name}", width=490):
                show(view, settings)
    st.html(f"<style>{badges} </style>")


def _search(project: Project, view: View, query: str) -> pd.DataFrame:
    asked = (query, view.stamp)
    if project_state().get("search", (None,))[0] != asked:
        project_state()["search"] = (asked, project.search(query))
    return project_state()["search"][1]

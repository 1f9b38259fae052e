"""The row of controls above the map."""

import pandas as pd
import streamlit as st

from dashboard.background import change_settings, wanted_settings
from dashboard.figures import label
from dashboard.selection import clear_selection
from dashboard.session import project_id, project_state, saved_value
from engine.projects.project import Project
from engine.projects.view import View


def show_toolbar(project: Project, view: View) -> pd.DataFrame | None:
    """Returns the visible keywords that the search found, or None when nothing is searched for."""
    settings = wanted_settings()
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
        st.selectbox(
            "Weight by",
            project.weights_available,
            format_func=lambda name: "Keyword count" if name == "keywords" else label(name),
            key=saved_value("weight", settings.weight),
            on_change=lambda: change_settings(weight=st.session_state["weight"]),
            filter_mode=None,
            width=230,
        )
        st.number_input(
            "Minimum size",
            min_value=1,
            key=saved_value("min-size", settings.grouping.min_size),
            on_change=lambda: change_settings(min_size=st.session_state["min-size"]),
            width=230,
        )
    return _search(project, view, query.strip()) if query.strip() else None


def _search(project: Project, view: View, query: str) -> pd.DataFrame:
    asked = (query, view.stamp)
    if project_state().get("search", (None,))[0] != asked:
        project_state()["search"] = (asked, project.search(query))
    return project_state()["search"][1]

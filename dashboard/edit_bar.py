"""The row above Explore's tables: history, exclusions and the next file. It also brings the page's keys."""

import streamlit as st

from dashboard.adding import open_adding
from dashboard.edit_exclusions import open_exclusions
from dashboard.edit_history import show_history_buttons
from engine.folders import ASSETS
from engine.projects.project import Project
from engine.projects.view import View

_SCRIPT = (ASSETS / "workbench" / "keys.js").read_text(encoding="utf-8")


def show_edit_bar(project: Project, view: View) -> None:
    with st.container(key="edit-bar", horizontal=True, wrap=False, vertical_alignment="center"):
        show_history_buttons(project)
        excluded = int(view.corrections.excluded.sum())
        st.button(
            f"{excluded:,} excluded" if excluded else "Exclusions",
            key="exclusions",
            icon=":material/block:",
            type="tertiary",
            size="small",
            on_click=open_exclusions,
        )
        st.space("stretch")
        st.button(
            "Add a file", key="add-file", icon=":material/upload_file:", size="small", on_click=open_adding
        )
        st.components.v2.component("keygrove_keys", js=_SCRIPT)(key="keys")

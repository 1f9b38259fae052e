"""The top bar's menu: this project, and the way to others."""

import streamlit as st

from dashboard.adding import open_adding
from dashboard.literal import literal
from dashboard.project_actions import show_project_actions
from dashboard.routes import EXPLORE, START
from dashboard.session import address, project_id
from engine.projects.library import list_projects
from engine.projects.project import Project

_OTHERS_SHOWN = 5  # the first screen lists them all


def show_project_menu(project: Project) -> None:
    menu = st.popover(literal(project.name), key="project-menu", size="small", wrap=False, on_change="rerun")
    if not menu.open:
        return
    with menu, st.container(key="menu-items", gap=None, width=260):
        st.button("Add a file", icon=":material/upload_file:", type="tertiary", on_click=_add_file)
        show_project_actions(project_id(), project.name, "project-menu")
        st.divider()
        others = [entry for entry in list_projects() if entry.id != project_id() and not entry.problem]
        for entry in others[:_OTHERS_SHOWN]:
            name, query = literal(entry.name), address(EXPLORE, entry.id)
            st.page_link(EXPLORE.script, label=name, icon=":material/folder:", query_params=query)
        st.page_link(START.script, label="New project, or open another", icon=START.icon)


def _add_file() -> None:
    st.session_state["project-menu"] = False
    open_adding()

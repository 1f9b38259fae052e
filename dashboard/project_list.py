"""The projects on this machine, most recently changed first."""

import streamlit as st

from dashboard.literal import literal
from dashboard.project_actions import show_project_actions
from dashboard.routes import EXPLORE
from dashboard.session import address
from dashboard.times import time_ago
from engine.importing.report import counted
from engine.projects.archive import SUFFIX
from engine.projects.library import Entry, list_projects

_RECENT = 8


def show_project_list() -> None:
    entries = list_projects()
    if not entries:
        return
    st.subheader("Recent projects", anchor=False)
    with st.container(key="projects", border=True, gap=None):
        for entry in entries if st.session_state.get("all-projects") else entries[:_RECENT]:
            _show_entry(entry)
    if len(entries) > _RECENT:
        st.toggle(f"Show all {len(entries):,}", key="all-projects")
    st.caption(f"To open a downloaded project, drop its {SUFFIX} file above.")


def _show_entry(entry: Entry) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.page_link(
            EXPLORE.script,
            label=literal(entry.name),
            icon=":material/folder:",
            query_params=address(EXPLORE, entry.id),
            disabled=bool(entry.problem),
            width="stretch",
        )
        facts = entry.problem or f"{counted(entry.keywords, 'keyword')} · {time_ago(entry.changed)}"
        st.caption(literal(facts), text_alignment="right")
        key = f"actions-{entry.id}"
        menu = st.popover("Actions", key=key, type="tertiary", size="small", on_change="rerun")
        if menu.open:
            with menu, st.container(key=f"menu-items-{entry.id}", gap=None, width=220):
                show_project_actions(entry.id, entry.name, key, opens=not entry.problem)

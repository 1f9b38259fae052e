"""The projects on this machine, most recently changed first."""

import time
from datetime import date

import streamlit as st

from dashboard.literal import literal
from dashboard.project_actions import show_project_actions
from dashboard.routes import EXPLORE
from dashboard.session import address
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
        facts = entry.problem or f"{counted(entry.keywords, 'keyword')} · {_when(entry.changed)}"
        st.caption(literal(facts), text_alignment="right")
        key = f"actions-{entry.id}"
        menu = st.popover("Actions", key=key, type="tertiary", size="small", on_change="rerun")
        if menu.open:
            with menu, st.container(key=f"menu-items-{entry.id}", gap=None, width=220):
                show_project_actions(entry.id, entry.name, key, opens=not entry.problem)


def _when(changed: float) -> str:
    minutes = int(time.time() - changed) // 60
    if minutes < 1:
        return "just now"
    if minutes < 60:
        return f"{counted(minutes, 'minute')} ago"
    if minutes < 24 * 60:
        return f"{counted(minutes // 60, 'hour')} ago"
    return f"{date.fromtimestamp(changed):%d %b %Y}".lstrip("0")

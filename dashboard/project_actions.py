"""Rename, duplicate, download, open and delete: the same in the top bar's menu and in the list."""

from collections.abc import Callable
from typing import BinaryIO

import streamlit as st

from dashboard.background import stop_jobs
from dashboard.dialogs import close_dialog, open_dialog
from dashboard.downloads import download_button
from dashboard.literal import literal
from dashboard.messages import notify, show_problem
from dashboard.routes import EXPLORE, START
from dashboard.session import go_to
from engine.errors import InputError
from engine.projects import library
from engine.projects.archive import SUFFIX, pack, unpack


def show_project_actions(project: str, name: str, menu: str, opens: bool = True) -> None:
    """Inside the popover whose key is `menu`. A project that will not open can only be deleted."""

    def item(label: str, icon: str, body: Callable[[str, str], None] | None = None) -> bool:
        def choose() -> None:
            if body:
                st.session_state[menu] = False
                open_dialog(f"{label} project", lambda: body(project, name))

        return st.button(label, f"{menu}-{icon}", icon=f":material/{icon}:", type="tertiary", on_click=choose)

    if opens:
        item("Rename", "edit", _rename)
        if item("Duplicate", "content_copy"):
            copy = library.duplicate(project)
            notify(f"You are now in {copy.name}.")
            go_to(EXPLORE, copy.folder.name)
        download_button(
            "Download as one file",
            f"{name}{SUFFIX}",
            lambda stream: pack(library.open_project(project), stream),
            key=f"{menu}-download",
            kind="tertiary",
        )
    item("Delete", "delete", _delete)


def open_archive(stream: BinaryIO) -> None:
    try:
        project = unpack(stream)
    except InputError as error:
        show_problem(error)
    else:
        go_to(EXPLORE, project.folder.name)


def _rename(project: str, name: str) -> None:
    with st.form("rename", border=False):
        name = st.text_input("Name", name, max_chars=250)
        if st.form_submit_button("Save", type="primary"):
            library.rename(project, name)
            close_dialog()


def _delete(project: str, name: str) -> None:
    st.markdown(f"Delete “{literal(name)}” with its edits and settings? This cannot be undone.")
    with st.container(horizontal=True):
        if st.button("Delete for good", type="primary"):
            stop_jobs(project)
            library.delete(project)
            notify(f"Deleted {name}.")
            go_to(START)
        if st.button("Keep it"):
            close_dialog()

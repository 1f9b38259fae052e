"""The dialog that adds files to a project: next month's export, or more of this month's."""

from functools import partial

import streamlit as st

from dashboard.background import job_key, run_in_background
from dashboard.dialogs import close_dialog, open_dialog
from dashboard.file_preview import preview_files
from dashboard.literal import literal
from dashboard.session import current_project
from dashboard.uploads import Upload, other_language, read_upload, readable
from engine import jobs
from engine.embedding.catalogue import english_only
from engine.projects.adding import only_results

_JOB = "adding"
_PERIODS = {
    "A new period": "Next month's export, to compare with the last",
    "More of the current period": "Another tool, a competitor or search results",
}


def open_adding() -> None:
    open_dialog("Add a file", partial(_adding, []), "medium")


def _adding(uploads: list[Upload]) -> None:
    if not uploads:
        _receive(uploads)
        return
    project, files = current_project(), readable(uploads)
    results = bool(files) and all(map(only_results, files))
    choices = list(_PERIODS)
    choice = st.radio(
        "What is it?",
        choices,
        int(results),
        captions=list(_PERIODS.values()),
        horizontal=True,
        disabled=not files,
    )
    if english_only(project.settings.model) and (language := other_language(uploads)):
        advice = "After adding them, re-embed with the multilingual model on the Engine page."
        st.info(f"{literal(language)} {advice}", icon=":material/translate:")
    busy = bool((job := jobs.find(job_key(_JOB))) and job.running)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Add to the project", type="primary", disabled=busy or not files):
            add = partial(project.add, files, choice == choices[0])
            run_in_background(_JOB, "Adding keywords", lambda progress: add(progress).summary())
            close_dialog()
        st.button("Choose other files", type="tertiary", on_click=uploads.clear)
        if busy:
            st.caption("Another file is still being added.")
        elif files and {file.digest for file in files} <= {file.digest for file in project.files}:
            st.caption("The project has this already.")
    preview_files(uploads)


def _receive(uploads: list[Upload]) -> None:
    dropped = st.file_uploader(
        "Keyword files", accept_multiple_files=True, key="drop-zone", label_visibility="collapsed"
    )
    st.caption("Your clusters, names, edits and map carry over.")
    if dropped:
        with st.spinner("Reading…", show_time=True):
            uploads.extend([read_upload(file.name, file.getvalue()) for file in dropped])
        st.rerun()

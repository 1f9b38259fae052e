"""The line under Explore that says what was read, and the dialog behind it."""

from functools import partial

import streamlit as st

from dashboard.background import refine_map
from dashboard.dialogs import open_dialog
from dashboard.file_preview import preview_files
from dashboard.intake import Intake, create_project, current_intake
from dashboard.literal import literal
from dashboard.uploads import Upload, readable
from engine.importing.report import counted
from engine.projects.project import Project


def show_source_line(project: Project) -> None:
    intake = current_intake()
    files = project.files
    current = [file for file in files if file.period == files[-1].period]
    parts = [literal(f"{file.name} · {file.summary}") for file in current]
    if earlier := len(files) - len(current):
        parts.append(counted(earlier, "earlier file"))
    problems = [upload.problem for upload in intake.uploads if upload.problem] if intake else []
    parts = [*(f":red[Left out: {literal(problem)}]" for problem in problems), *parts]
    with st.container(key="source-line", horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption("&ensp;|&ensp;".join(parts), width="content", wrap=False)
        details = partial(_details, project, intake, list(intake.uploads) if intake else [])
        dialog = ("Import details", details, "medium")
        st.button("Import details", type="tertiary", size="small", on_click=open_dialog, args=dialog)
        with st.container(key="refining"):
            refine_map()


def _details(project: Project, intake: Intake | None, uploads: list[Upload]) -> None:
    if intake is None:
        for file in project.files:
            st.markdown(f"**{literal(file.name)}**  \n{literal(file.summary)}")
        st.caption("To see skipped rows or read a file another way, drop it into a new project.")
        return
    for file in project.files[len(readable(intake.uploads)) :]:
        st.caption(literal(f"Added later: {file.name} · {file.summary}"))
    changed = [file.digest for file in readable(uploads)] != [
        file.digest for file in readable(intake.uploads)
    ]
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Cluster again", type="primary", disabled=not (changed and readable(uploads))):
            intake = st.session_state["intake"] = Intake(uploads)
            create_project(intake, project.settings.model, replacing=project)
        st.caption("If you have worked on this project, it is kept beside the new one.", width="content")
    preview_files(uploads)

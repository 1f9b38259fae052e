"""The ways in: files, a pasted list, the sample, or an earlier project."""

import streamlit as st

from dashboard.intake import take_in
from dashboard.project_actions import open_archive
from dashboard.uploads import read_upload, sample_upload
from engine.projects.archive import SUFFIX


def show_ways_in() -> None:
    with st.container(key="welcome", gap="xxsmall"):
        st.title("Turn a keyword list into a plan", anchor=False, text_alignment="center")
        st.markdown(
            "Drop an export, drag one slider, and see which keywords belong on one page. "
            "Your keywords never leave the machine that runs Keygrove.",
            text_alignment="center",
        )
    left, right = st.columns([3, 2], gap="medium")
    with left:
        dropped = st.file_uploader(
            "Keyword files", accept_multiple_files=True, key="drop-zone", label_visibility="collapsed"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            sample = st.button("Try a sample", icon=":material/play_arrow:")
            st.caption("About 1,500 keywords in seven niches, with illustrative figures.", width="content")
    with right, st.form("paste", border=False):
        pasted = st.text_area(
            "Paste keywords",
            placeholder="Or paste keywords, one a line, or cells copied from a spreadsheet",
            height=200,
            label_visibility="collapsed",
        )
        submitted = st.form_submit_button("Cluster pasted keywords")

    if dropped:
        with st.spinner("Reading…", show_time=True):
            if len(dropped) == 1 and dropped[0].name.lower().endswith(SUFFIX):
                open_archive(dropped[0])
            else:
                take_in([read_upload(file.name, file.getvalue()) for file in dropped])
    elif sample:
        take_in([sample_upload()])
    elif submitted and pasted.strip():
        take_in([read_upload("Pasted list", pasted)])
    elif submitted:
        right.caption("Paste some keywords into the box first.")

"""The Export page's parts. Each file is written from the view on screen, so the two agree."""

from collections.abc import Callable
from typing import BinaryIO

import streamlit as st

from dashboard.downloads import download_button
from dashboard.figures import figure_column, known
from dashboard.selection import selected
from dashboard.table import Column, paged_table
from engine.exporting.csv_file import write_csv
from engine.exporting.workbook import write_plan
from engine.importing.report import counted
from engine.importing.table import METRICS
from engine.mapping.offline import map_html
from engine.mapping.picture import map_png
from engine.planning import cannibalisation, negatives
from engine.projects.project import Project
from engine.projects.view import View


def choose_scope(view: View) -> View:
    """Everything on screen, or only what is selected in Explore."""
    rows = selected(view).rows
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Export", anchor=False)
        if len(rows):
            scopes = {False: "Everything", True: f"The selection ({len(rows):,})"}
            if st.segmented_control(
                "What to export",
                scopes,
                default=False,
                required=True,
                format_func=lambda scope: scopes[scope],
                label_visibility="collapsed",
            ):
                view = view.restricted(rows)
    facts = f"{counted(len(view.keywords), 'keyword')} and {counted(len(view.clusters), 'cluster')}"
    st.caption(f"{facts} at a threshold of {view.threshold:.2f}, exactly as Explore shows them.")
    return view


def show_downloads(project: Project, view: View) -> None:
    dismissed = project.dismissed(cannibalisation.KIND) | project.dismissed(negatives.KIND)
    with st.grid(4):
        _card(
            "Workbook",
            "Ready for a client: summary, content plan, clusters, keywords and settings.",
            f"{view.name}.xlsx",
            lambda stream: write_plan(view, stream, dismissed),
            primary=True,
        )
        _card(
            "Keyword table",
            "A row for each keyword, with its cluster and every column of your files.",
            f"{view.name}.csv",
            lambda stream: write_csv(view.sheet(), stream),
        )
        _card(
            "Live map",
            "One page with the slider and the map. It opens offline, in any browser.",
            f"{view.name}.html",
            lambda stream: stream.write(map_html(project.map_data(view), view.name)),
        )
        _card(
            "Picture",
            "The map with its largest clusters named, for slides.",
            f"{view.name}.png",
            lambda stream: stream.write(map_png(project.map_data(view), view.name)),
        )


def show_preview(view: View) -> None:
    columns = [Column("keyword", "Keyword"), Column("cluster", "Cluster")]
    columns += map(figure_column, known(view.keywords, METRICS)[:5])
    height = "max(300px, 100vh - 380px)"
    paged_table(view.keywords, columns, key="export-table", title="Keywords", stamp=view.stamp, height=height)


def _card(
    title: str, about: str, file_name: str, write: Callable[[BinaryIO], object], primary: bool = False
) -> None:
    with st.container(border=True, height="stretch", gap="xsmall"):
        st.markdown(f"**{title}**")
        st.caption(about)
        st.space("stretch")
        label = f"Download {file_name.rpartition('.')[2].upper()}"
        download_button(
            label, file_name, write, key=f"download-{title}", kind="primary" if primary else "secondary"
        )

"""The Google Ads Editor file: its options, its rows, and what it leaves out."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.downloads import download_button
from dashboard.plan_navigation import report_bar
from dashboard.plan_state import Planning, option
from dashboard.plan_tables import report_table
from dashboard.plan_thresholds import lone_weight_input, topic_slider
from dashboard.table import Column
from engine.exporting.ads_editor import COLUMNS, ads_editor, feasible, has_account, write_ads_editor
from engine.exporting.csv_file import write_csv
from engine.importing.report import counted
from engine.planning.options import MATCH_TYPES

_STRUCTURES = {"topics": "Campaigns from topics", "account": "The account's own"}
_WIDTHS = {"Criterion Type": 124, "Status": 70}
_HEIGHT = "max(300px, 100vh - 268px)"  # a report's, less the row of downloads


def show_ads_file(planning: Planning, toolbar: DeltaGenerator, undecided: int) -> None:
    """`undecided` counts the suggested negatives that are neither accepted nor dismissed."""
    view, options = planning.view, feasible(planning.view, planning.options)
    if options.structure == "topics":
        with toolbar:
            topic_slider(planning, "Campaigns")
            lone_weight_input(planning, "Lone groups from")
    with report_bar():
        st.pills(
            "Match types",
            MATCH_TYPES,
            selection_mode="multi",
            **option("match_types", list(options.match_types)),
        )
        if has_account(view):
            st.segmented_control(
                "Campaigns",
                _STRUCTURES,
                required=True,
                format_func=lambda name: _STRUCTURES[name],
                label_visibility="collapsed",
                **option("structure", options.structure),
            )
        if view.ads["conversions"].notna().any():
            st.toggle("Only searches that converted", **option("converting_only", options.converting_only))
        if undecided:
            waiting = f"{counted(undecided, 'suggested negative')} not yet accepted or dismissed"
            st.markdown(f":orange-badge[{waiting}]", text_alignment="right", width="stretch")

    ads = planning.report("ads", lambda: ads_editor(view, options))
    campaigns, groups = ads.rows["Campaign"].nunique(), len(ads.rows[list(COLUMNS[:2])].drop_duplicates())
    left, right = st.columns([4, 3])
    with left:
        report_table(
            planning,
            ads.rows,
            [Column(name, name, width=_WIDTHS.get(name)) for name in COLUMNS],
            key="ads-table",
            title=f"{counted(groups, 'ad group')} in {counted(campaigns, 'campaign')}",
            height=_HEIGHT,
            empty="Every keyword is left out. The reasons are on the right.",
        )
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            download_button(
                "Download for Ads Editor",
                f"{view.name} ads.csv",
                lambda stream: write_ads_editor(ads, stream),
                kind="primary",
            )
            st.caption("Keywords arrive paused; negatives do not. Check Editor's preview before you post.")
    with right:
        report_table(
            planning,
            ads.left_out,
            ["keyword", Column("reason", "Reason", "muted", 320)],
            key="left-out-table",
            title="Left out",
            height=_HEIGHT,
            empty="Nothing is left out.",
        )
        if len(ads.left_out):
            download_button(
                "Download the left-out list",
                f"{view.name} ads-left-out.csv",
                lambda stream: write_csv(ads.left_out, stream),
            )

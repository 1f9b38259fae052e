"""The content plan: topics on a treemap, the pages by opportunity, and the chosen page."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.literal import literal
from dashboard.plan_filter import filter_pages
from dashboard.plan_navigation import show_notice
from dashboard.plan_page_card import chosen_page, page_choosing, show_page_card
from dashboard.plan_state import Planning
from dashboard.plan_tables import report_table
from dashboard.plan_thresholds import lone_weight_input, page_slider, topic_slider
from dashboard.plan_treemap import HEIGHT, open_topic, show_treemap, topic_colours
from dashboard.routes import EXPORT
from dashboard.selection import select_area
from dashboard.session import go_to, project_state
from dashboard.table import Column
from engine.importing.report import counted
from engine.planning.content import ContentPlan
from engine.planning.measures import as_shown

_TABLE_HEIGHT = f"max(240px, 100vh - {HEIGHT + 192}px)"
_CARD_FIELDS = 90  # pixels: two rows of inputs

_COLUMNS = (
    *(Column("page", "Page", "text", 230), Column("topic", "Topic", "muted", 150), "pillar"),
    *(Column("opportunity", "Opportunity", "bar", 150), "weight", "keywords", "difficulty", "cpc"),
    *(
        "traffic_potential",
        "position",
        Column("room", "Room %", "count", 74),
        "intent",
        "action",
        "cohesion",
        "questions",
    ),
    *("status", "target_url", "note"),
)


def show_content_plan(planning: Planning, toolbar: DeltaGenerator) -> None:
    plan, view = planning.content(), planning.view
    with toolbar:
        page_slider("Pages")
        topic_slider(planning, "Topics")
        lone_weight_input(planning, "Lone pages from")
    if plan.pages.empty:
        advice = "Lower the Pages threshold, set Lone pages to 0, or loosen the filter in Explore."
        show_notice("No keywords make a page yet", advice)
        return

    left, right = st.columns([3, 2])
    bar = st.container(key="plan-filters", horizontal=True, wrap=False, vertical_alignment="center")
    with bar:
        pages = filter_pages(view, plan)
    topic = open_topic(plan, pages)
    if topic is not None:
        pages = pages[pages["topic"] == topic]
    with bar:
        st.caption(literal(plan.formula), width="stretch")
        _export_button(plan, pages)

    if len(pages):
        with left, st.container(key="plan-treemap"):
            show_treemap(planning, plan, pages, topic)
        with right:
            show_page_card(planning, plan, chosen_page(plan, pages), f"{HEIGHT - _CARD_FIELDS}px")
    report_table(
        planning,
        _readable(plan, as_shown(view, pages)),
        _COLUMNS,
        key="pages-table",
        title="Pages, best opportunity first" if topic is None else f"Pages in “{topic}”",
        listing=f"{hash(pages['head'].to_numpy().tobytes()):x}",
        height=_TABLE_HEIGHT,
        colours=lambda shown: topic_colours(plan)[shown["topic"]].tolist(),
        empty="No page passes the filter.",
        **page_choosing(plan),
    )


def _readable(plan: ContentPlan, pages: pd.DataFrame) -> pd.DataFrame:
    pages = pages.assign(pillar=pages["pillar"].map({True: "Pillar"}))
    if "room" in pages:
        pages["room"] *= 100
    return pages.drop(columns="action") if plan.review.missing else pages


def _export_button(plan: ContentPlan, pages: pd.DataFrame) -> None:
    everything = len(pages) == len(plan.pages)
    label = "Export" if everything else f"Export {counted(len(pages), 'page')}"
    if st.button(label, key="plan-export", icon=EXPORT.icon, disabled=pages.empty):
        if not everything:
            select_area(plan.keywords.index[plan.keywords["page_number"].isin(pages.index)])
        project_state()["export-scope"] = "filter" if everything else "selection"
        go_to(EXPORT)

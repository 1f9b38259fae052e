"""The controls that decide what is a page and what is a topic, or an ad group and a campaign."""

import streamlit as st

from dashboard.background import setting, wanted_settings
from dashboard.plan_state import Planning, option
from engine.clustering.hierarchy import LOWEST
from engine.planning.options import TOPIC_RANGE
from engine.planning.pages import median_cluster
from engine.planning.topics import topic_threshold


def page_slider(label: str) -> None:
    settings = wanted_settings()
    st.slider(
        label,
        LOWEST,
        1.0,
        step=0.01,
        disabled=settings.grouping.method == "serp",
        help="How alike the keywords of a cluster are. This is Explore's slider.",
        width=245,
        **setting("threshold", max(settings.threshold, LOWEST)),
    )


def topic_slider(planning: Planning, label: str) -> None:
    st.slider(
        label,
        *TOPIC_RANGE,
        step=0.01,
        help="How alike the clusters of a topic are. Lower it for fewer, broader topics.",
        width=245,
        **option("topic_threshold", float(topic_threshold(planning.view, planning.options))),
    )


def lone_weight_input(planning: Planning, label: str) -> None:
    """Empty until the analyst sets it, so that clearing it returns to the default."""
    chosen, unit = planning.options.lone_weight, planning.view.weight_label.lower()
    usual = planning.report("median", lambda: median_cluster(planning.view))
    st.number_input(
        label,
        min_value=0.0,
        value=None,
        step=1.0,
        format="%g",
        placeholder=f"{usual:,.0f}",
        help=f"An unclustered keyword stands alone from this weight ({unit}). "
        "Left empty, that is the median cluster's; 0 takes them all.",
        width=300,
        **option("lone_weight", None if chosen is None else float(chosen)),
    )

"""Narrowing the content plan by any of a page's measures. It changes no figure, and is not saved."""

from typing import Any

import pandas as pd
import streamlit as st

from dashboard.session import project_id, project_state
from engine.planning.content import ContentPlan
from engine.planning.measures import heading, measures
from engine.projects.view import View


def filter_pages(view: View, plan: ContentPlan) -> pd.DataFrame:
    """Shows the controls, and returns the pages that pass them."""
    pages = plan.pages
    query = st.text_input(
        "Find a page",
        type="search",
        placeholder="Find a page, topic or keyword",
        live="400ms",
        label_visibility="collapsed",
        width=250,
        **_kept("text"),
    )
    passed = _holding(view, plan, query.strip()) if query.strip() else pd.Series(True, pages.index)

    names = [name for name in (*measures(plan), "keywords", "status") if name in pages and name != "topic"]
    if view.settings.weight == "keywords":
        names = [name for name in names if name != "weight"]
    with st.popover("Filter", icon=":material/filter_list:", key="plan-filter"), st.grid(3, width=620):
        for name in sorted(names, key=lambda name: not pd.api.types.is_numeric_dtype(pages[name])):
            passed &= _control(pages[name], heading(name, view.weight_label))
    if not passed.all():
        st.button("Show all", icon=":material/close:", type="tertiary", on_click=_clear)
    return pages[passed]


def _clear() -> None:
    project_state()["filters-cleared"] = project_state().get("filters-cleared", 0) + 1


def _control(values: pd.Series, label: str) -> pd.Series | bool:
    name = str(values.name)
    if not pd.api.types.is_numeric_dtype(values):
        wanted = st.multiselect(label, sorted(values.dropna().unique()), placeholder="Any", **_kept(name))
        return values.isin(wanted) if wanted else True
    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom", gap="xsmall"):
        low = st.number_input(label, value=None, format="%g", placeholder="From", **_kept(f"{name}-low"))
        high = st.number_input(
            f"{label} up to",
            value=None,
            format="%g",
            placeholder="To",
            label_visibility="collapsed",
            **_kept(f"{name}-high"),
        )
    # As in Explore's filter, an unknown figure fails a lower bound and passes an upper one.
    return (values >= low if low else True) & (True if high is None else ~(values > high))


def _holding(view: View, plan: ContentPlan, query: str) -> pd.Series:
    def holds(texts: pd.Series) -> pd.Series:
        return texts.str.contains(query, case=False, regex=False)

    by_keyword = plan.pages.index.isin(plan.keywords["page_number"][holds(view.keywords["keyword"])])
    return holds(plan.pages["page"]) | holds(plan.pages["topic"]) | by_keyword


def _kept(name: str) -> dict[str, Any]:
    key = f"plan-filter-{name}-{project_id()}-{project_state().get('filters-cleared', 0)}"
    return {"key": key, "persist_state": "session"}

"""The PPC section: where the money goes, by cluster and by term."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.plan_ads_file import show_ads_file
from dashboard.plan_navigation import choose_report, report_bar, show_missing
from dashboard.plan_negatives import NEEDS_REPORT, searches_stopped, show_negatives
from dashboard.plan_state import Planning
from dashboard.plan_tables import choosing, report_table
from dashboard.plan_thresholds import page_slider
from engine.planning.measures import heading
from engine.planning.negatives import negatives
from engine.planning.options import Negative
from engine.planning.ppc import Spend, paid_queries, spend

_FIGURES = ("keywords", "clicks", "cost", "conversions", "cpa", "roas")
_LENGTHS = {1: "One word", 2: "Two words", 3: "Three words"}


def show_ppc(planning: Planning, toolbar: DeltaGenerator) -> None:
    view = planning.view
    money, waste, queries = planning.report(
        "ppc",
        lambda: (spend(view), negatives(view, planning.options, planning.dismissed), paid_queries(view)),
    )
    reports = {
        "clusters": ("Spend by cluster", None),
        "terms": ("Spend by term", None),
        "negatives": ("Negatives", None if waste is None else waste.table),
        "file": ("Ads Editor file", None),
    }
    report = choose_report(reports, default="file" if money is None else "clusters")
    with toolbar:
        page_slider("Ad groups")
        if money is not None and report != "file":
            st.markdown(_totals(money), text_alignment="right", width="stretch")
    if report == "file":
        show_ads_file(
            planning, toolbar, undecided=0 if waste is None else int((~waste.table["accepted"]).sum())
        )
    elif report == "negatives":
        show_negatives(planning, waste, queries)
    elif money is None:
        show_missing("Spend needs costs", NEEDS_REPORT)
    elif report == "clusters":
        _by_cluster(planning, money.clusters, queries[queries["visible"]])
    else:
        _by_term(planning, money.terms, queries[queries["visible"]])


def _totals(money: Spend) -> str:
    known = {name: value for name, value in money.totals.items() if name in _FIGURES and pd.notna(value)}
    return "&emsp;".join(
        f":gray[{heading(name, '')}] **{value:,.{0 if name == 'clicks' else 2}f}**"
        for name, value in known.items()
    )


def _by_cluster(planning: Planning, clusters: pd.DataFrame, queries: pd.DataFrame) -> None:
    with report_bar():
        st.caption(
            "CPA is cost ÷ conversions, and ROAS is conversion value ÷ cost. Click a row for its searches."
        )
    ids = clusters["cluster_id"].fillna(-1)
    choice = choosing("spend-cluster", ids)
    if len(rows := choice["selected"]):
        queries = queries[pd.Index(planning.view.labels[queries.index]).isin(ids.loc[rows])]
    _spend_tables(planning, clusters, "cluster", choice, queries)


def _by_term(planning: Planning, terms: pd.DataFrame, queries: pd.DataFrame) -> None:
    with report_bar():
        words = st.pills(
            "Length",
            _LENGTHS,
            format_func=lambda n: _LENGTHS[n],
            key="plan-words",
            label_visibility="collapsed",
        )
        st.caption("A search counts towards every term that it holds, so these rows do not add up.")
    terms = terms[terms["words"] == words] if words else terms
    choice = choosing("spend-term", terms["term"])
    if len(rows := choice["selected"]):
        queries = searches_stopped([Negative(term) for term in terms["term"].loc[rows]], queries)
    _spend_tables(planning, terms, "term", choice, queries, listing=str(words))


def _spend_tables(
    planning: Planning,
    table: pd.DataFrame,
    unit: str,
    choice: dict[str, Any],
    queries: pd.DataFrame,
    listing: str = "",
) -> None:
    names = table[unit].loc[choice["selected"]].tolist()
    title = f"Searches in {len(names):,} {unit}s" if names else "All searches"
    left, right = st.columns([3, 2])
    with left:
        report_table(
            planning,
            table,
            [unit, *_FIGURES],
            key=f"spend-{unit}-table",
            title=f"{unit.capitalize()}s, costliest first",
            listing=listing,
            **choice,
        )
    with right:
        report_table(
            planning,
            queries.sort_values("cost", ascending=False, kind="stable"),
            ["keyword", "clicks", "cost", "conversions"],
            key="searches-table",
            title=f"Searches in “{names[0]}”" if len(names) == 1 else title,
            listing=repr((unit, names)),
        )

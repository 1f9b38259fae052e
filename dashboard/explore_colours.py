"""Colouring the map by a measure of each keyword's page."""

from collections.abc import Set

import numpy as np
import streamlit as st

from dashboard.extras import extra
from dashboard.figures import known
from dashboard.messages import notify_problem
from dashboard.session import current_project, project_state, saved_value
from engine.mapping.data import Colouring
from engine.planning.content import content_plan
from engine.planning.measures import MEASURES, heading, measure_by_row, measures
from engine.planning.options import DISMISSALS, PlanOptions
from engine.projects.view import View

_CLUSTER = "cluster"
_FROM_FILES = ("difficulty", "cpc", "traffic_potential", "position")


def show_colour_choice(view: View) -> None:
    st.selectbox(
        "Colour by",
        _choices(view),
        format_func=lambda name: heading(name, view.weight_label),
        key=saved_value("colour-by", _chosen(view)),
        on_change=lambda: project_state().update(colour=st.session_state["colour-by"]),
        filter_mode=None,
        width=200,
    )


def page_colouring(view: View) -> Colouring | None:
    """None colours by cluster. Until a long list's plan is drawn up, the last colours stay."""
    if (name := _chosen(view)) == _CLUSTER:
        return None
    dismissed = frozenset(current_project().dismissed(DISMISSALS))
    stamp = f"{view.stamp}-{name}-{hash(dismissed):x}"
    found = extra("colouring", view, stamp, lambda: _colouring(view, name, dismissed))
    if found.error:
        del project_state()["colour"]
        notify_problem(found.error)
        st.rerun()
    if found.working:
        st.badge("Colouring the map…", icon=":material/palette:", color="grey")
    return found.value if found.value and np.size(found.value.values) == len(view.labels) else None


def _colouring(view: View, name: str, dismissed: Set[str]) -> Colouring:
    plan = content_plan(view, PlanOptions.from_mapping(view.settings.plan), dismissed)
    # A filter can hide every keyword that has the figure.
    values = measure_by_row(view, plan, name) if name in measures(plan) else np.full(len(view.labels), np.nan)
    return Colouring(heading(name, view.weight_label), values)


def _choices(view: View) -> list[str]:
    """Told from the files' columns, because a plan is too slow to draw up for a menu."""
    lacking = set(_FROM_FILES).difference(known(view.listing.keywords, _FROM_FILES))
    if view.rankings.empty:
        lacking.add("action")
    return [_CLUSTER, *(name for name in MEASURES if name not in lacking)]


def _chosen(view: View) -> str:
    name = project_state().get("colour", _CLUSTER)
    return name if name == _CLUSTER or name in _choices(view) else _CLUSTER

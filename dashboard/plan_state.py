"""What the Plan page's sections share: the view, the saved options, and the findings waved away."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import streamlit as st

from dashboard.background import change_settings, wanted_settings
from dashboard.messages import guarded
from dashboard.session import current_project, project_state, saved_value
from engine.planning.content import ContentPlan, content_plan
from engine.planning.options import DISMISSALS, PlanOptions
from engine.projects.view import View

T = TypeVar("T")


@dataclass(frozen=True)
class Planning:
    view: View
    options: PlanOptions
    dismissed: frozenset[str]

    @property
    def stamp(self) -> str:
        return f"{self.view.stamp}-{hash(self.dismissed):x}"

    def report(self, name: str, make: Callable[[], T]) -> T:
        """Made once for each state of the project, so that a click on a row costs nothing."""
        reports = project_state().setdefault("reports", {})
        with st.container(key=f"plan-busy-{name}"):
            if name not in reports or reports[name][0] != self.stamp:
                with st.spinner("Drawing up the plan…", show_time=True):
                    reports[name] = (self.stamp, make())
        return reports[name][1]

    def content(self) -> ContentPlan:
        return self.report("content", lambda: content_plan(self.view, self.options, self.dismissed))


def planning_of(view: View) -> Planning:
    dismissed = frozenset(current_project().dismissed(DISMISSALS))
    return Planning(view, PlanOptions.from_mapping(view.settings.plan), dismissed)


def saved_options() -> PlanOptions:
    """Afresh, for a callback: another tab may have changed them since the page was drawn."""
    return PlanOptions.from_mapping(wanted_settings().plan)


@guarded
def change_options(**changes: Any) -> None:
    change_settings(plan=replace(saved_options(), **changes).to_mapping())


def option(name: str, value: object) -> dict[str, Any]:
    """The arguments that make a widget show one of the plan's options and save it."""
    key = saved_value(f"plan-{name}", value)
    return {"key": key, "on_change": lambda: change_options(**{name: st.session_state[key]})}


@guarded
def dismiss(keys: Iterable[str]) -> None:
    for key in keys:
        current_project().dismiss(DISMISSALS, key)


@guarded
def bring_back(keys: Iterable[str]) -> None:
    for key in keys:
        current_project().undismiss(DISMISSALS, key)

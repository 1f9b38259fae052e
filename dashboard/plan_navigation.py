"""Which section and report of the Plan page is open. The URL says so, and so a refresh returns to it."""

from collections.abc import Collection, Mapping, Sized

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.adding import open_adding
from dashboard.literal import literal
from dashboard.session import project_state, saved_value
from engine.importing.report import counted
from engine.projects.view import View

_SECTIONS = {"content": "Content plan", "site": "Site review", "ppc": "PPC", "changes": "Changes"}


def choose_section(view: View) -> str:
    """At first, the one that the files were most likely exported for."""
    likeliest = (
        "ppc" if len(view.ads) else "site" if view.rankings["impressions"].notna().any() else "content"
    )
    section = _current("section", _SECTIONS, likeliest)
    st.segmented_control(
        "Section",
        _SECTIONS,
        required=True,
        format_func=lambda name: _SECTIONS[name],
        key=saved_value("plan-section", section),
        on_change=lambda: _open("section", st.session_state["plan-section"]),
        label_visibility="collapsed",
        wrap=False,
    )
    if view.settings.filter.active:
        shown = f"Reports count only the {counted(len(view.keywords), 'keyword')} in Explore's filter."
        st.badge("Filtered", icon=":material/filter_list:", color="orange", help=shown)
    return section


def choose_report(reports: Mapping[str, tuple[str, Sized | None]], default: str | None = None) -> str:
    """Each has a title and its findings. Buttons, since Streamlit's tabs reset when a label's count does."""
    report = _current("report", reports, default or next(iter(reports)))
    with st.container(key="plan-reports", horizontal=True, gap=None):
        for name, (title, findings) in reports.items():
            st.button(
                title if findings is None else f"{title} :gray-badge[{len(findings):,}]",
                key=f"plan-report-{name}",
                type="secondary" if name == report else "tertiary",
                on_click=_open,
                args=("report", name),
            )
    return report


def report_bar() -> DeltaGenerator:
    """The row for a report's own controls and its line of explanation."""
    return st.container(key="plan-bar", horizontal=True, wrap=False, vertical_alignment="center")


def show_notice(title: str, advice: str) -> DeltaGenerator:
    notice = st.container(key="plan-missing", border=True)
    notice.subheader(title, anchor=False)
    notice.markdown(literal(advice))
    return notice


def show_missing(title: str, export: str, add_as: str = "More of the current period") -> None:
    """In place of a report that the loaded files cannot support."""
    with show_notice(title, export), st.container(horizontal=True, vertical_alignment="center"):
        st.button("Add a file", type="primary", icon=":material/add:", on_click=open_adding)
        st.caption(f"When asked what it is, choose “{add_as}”.")


def _current(level: str, choices: Collection[str], default: str) -> str:
    wanted = (st.query_params.get(level), project_state().get(f"plan-{level}"))
    chosen = next((str(name) for name in wanted if name in choices), default)
    if chosen != wanted[0]:
        st.query_params[level] = chosen
    project_state()[f"plan-{level}"] = chosen
    return chosen


def _open(level: str, name: str) -> None:
    st.query_params.pop("report", None)
    st.query_params[level] = name

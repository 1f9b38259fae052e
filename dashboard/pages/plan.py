import streamlit as st

from dashboard.background import current_view
from dashboard.plan_changes import show_changes
from dashboard.plan_content import show_content_plan
from dashboard.plan_navigation import choose_section
from dashboard.plan_ppc import show_ppc
from dashboard.plan_site import show_site_review
from dashboard.plan_state import planning_of
from engine.folders import ASSETS

SECTIONS = {"content": show_content_plan, "site": show_site_review, "ppc": show_ppc, "changes": show_changes}

st.html(ASSETS / "plan.css")
view = current_view()
toolbar = st.container(key="plan-toolbar", horizontal=True, vertical_alignment="center")
with toolbar:
    section = choose_section(view)
with st.container(key=f"plan-section-{section}", gap="xsmall"):
    SECTIONS[section](planning_of(view), toolbar)

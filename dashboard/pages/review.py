import streamlit as st

from dashboard.background import current_view
from dashboard.review_queue import show_review
from dashboard.session import current_project
from engine.folders import ASSETS

view = current_view()
st.html(ASSETS / "review.css")
with st.container(key="review"):
    show_review(current_project(), view)

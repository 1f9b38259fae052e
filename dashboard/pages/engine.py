import streamlit as st

from dashboard.engine_choices import show_backends, show_models
from dashboard.engine_figures import show_engine
from dashboard.engine_tuning import show_tuning
from dashboard.session import current_project
from engine.folders import ASSETS

project = current_project()
st.html(ASSETS / "engine.css")
with st.container(key="page"):
    st.header("Engine", anchor=False)
    with st.container():
        show_engine(project)
    with st.container():
        show_models(project)
    with st.container():
        show_backends(project)
    show_tuning(project.settings)

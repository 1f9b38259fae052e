import streamlit as st

from dashboard.first_screen import show_ways_in
from dashboard.intake import ask_before_starting, current_intake
from dashboard.project_list import show_project_list

with st.container(key="narrow"):
    if intake := current_intake():
        ask_before_starting(intake)
    else:
        show_ways_in()
        show_project_list()

"""The dashboard: `streamlit run app.py`."""

from dashboard.frame import show_app

show_app()

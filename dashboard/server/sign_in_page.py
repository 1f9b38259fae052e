"""The page that a visitor gets in place of any other until they have signed in."""

from html import escape
from string import Template

import streamlit as st
from starlette.responses import HTMLResponse

from engine.folders import ASSETS

SIGN_OUT = "sign-out"


def own_path(route: str = "") -> str:
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}/{route}" if base else f"/{route}"


def sign_in_page(controls: str, problem: str = "", status: int = 401) -> HTMLResponse:
    """`controls` is HTML, and `problem` is text."""
    page = Template((ASSETS / "sign_in.html").read_text(encoding="utf-8"))
    icon = (ASSETS / "icon.svg").read_text(encoding="utf-8")
    return HTMLResponse(page.substitute(icon=icon, controls=controls, problem=escape(problem)), status)

"""What the dashboard tells the analyst. Every function here takes plain text."""

import functools
from collections.abc import Callable
from typing import ParamSpec

import streamlit as st

from dashboard.literal import literal
from engine.errors import InputError

P = ParamSpec("P")


def notify(text: str, icon: str = ":material/check_circle:") -> None:
    """A toast that survives a rerun or a change of page, so a callback can send it."""
    st.session_state.setdefault("toasts", []).append((text, icon, "short"))


def notify_problem(error: Exception | str) -> None:
    st.session_state.setdefault("toasts", []).append((_explain(error), ":material/error:", "long"))


def show_toasts() -> None:
    for text, icon, duration in st.session_state.pop("toasts", []):
        st.toast(literal(text), icon=icon, duration=duration)


def show_problem(error: Exception | str) -> None:
    st.error(literal(_explain(error)), icon=":material/error:")


def guarded(callback: Callable[P, object]) -> Callable[P, None]:
    """Callbacks run before the frame can catch a refusal, so this turns theirs into a toast."""

    @functools.wraps(callback)
    def attempt(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            callback(*args, **kwargs)
        except InputError as error:
            notify_problem(error)

    return attempt


def _explain(error: Exception | str) -> str:
    if isinstance(error, InputError | str):
        return str(error)
    if isinstance(error, MemoryError):
        return "This machine ran out of memory. Close other programs, or try a shorter list."
    return f"Something went wrong ({type(error).__name__}: {error}). The terminal has the details."

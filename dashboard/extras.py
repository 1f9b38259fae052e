"""What a page can be drawn without: it is worked out in a thread, and the page reruns when it is there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import streamlit as st

from dashboard.session import project_id, project_state
from engine.jobs import Job
from engine.projects.view import View

T = TypeVar("T")

# A short list's extras take less than a second draw would, so the page waits for them.
_SHORT_LIST = 20_000
_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Extra(Generic[T]):
    value: T | None  # while `working`, the one before
    working: bool
    error: Exception | None


def extra(name: str, view: View, stamp: str, work: Callable[[], T]) -> Extra[T]:
    """`stamp` changes when the result would. Recent results are shared by every tab."""
    job, made_for, value = project_state().get(f"extra-{name}", (None, None, None))
    # The work cannot be stopped, so a run of changes waits its turn and does not pile up threads.
    if job is None or (made_for != stamp and not job.running):
        job, made_for = _job(project_id(), name, stamp, work), stamp
        job.wait(_WAIT_SECONDS if len(view.labels) <= _SHORT_LIST else 0)
    if working := job.running or made_for != stamp:
        _rerun_after(job)
    elif job.error:
        value = None
        _job.clear(project_id(), name, stamp, work)  # a refresh tries again
    else:
        value = job.result
    project_state()[f"extra-{name}"] = (job, made_for, value)
    return Extra(value, working, None if working else job.error)


@st.cache_resource(max_entries=16, show_spinner=False)
def _job(project: str, name: str, stamp: str, _work: Callable[[], object]) -> Job:
    return Job(name, lambda progress: _work())


@st.fragment(run_every=0.4)
def _rerun_after(job: Job) -> None:
    if not job.running:
        st.rerun()

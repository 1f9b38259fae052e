"""A job on screen: stage, count, time left and Cancel."""

from typing import Literal

import streamlit as st

from dashboard.literal import literal
from engine.jobs import Job

_POLL_SECONDS = 0.4
_ENOUGH_TO_ESTIMATE = 0.02  # of a stage; before that its rate is mostly start-up, and minutes out


@st.fragment(run_every=_POLL_SECONDS)
def job_panel(job: Job, key: str, compact: bool = False) -> None:
    """Only this fragment reruns while the job works; the whole page reruns once, when it ends."""
    if not job.running:
        st.rerun()
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        status = "Stopping…" if job.stopping else _status(job)
        st.progress(min(job.done / job.total, 1.0) if job.total else 0.0, literal(status))
        kind: Literal["tertiary", "secondary"] = "tertiary" if compact else "secondary"
        st.button("Cancel", key=f"cancel-{key}", type=kind, on_click=job.cancel, disabled=job.stopping)


@st.fragment(run_every=2 * _POLL_SECONDS)
def job_note(job: Job) -> None:
    """For work that the analyst need not wait for."""
    if not job.running:
        st.rerun()
    st.caption(f"{literal(job.title)}…", text_alignment="right", wrap=False)


def _status(job: Job) -> str:
    parts = [job.stage]
    if job.total:
        parts.append(f"{job.done:,} of {job.total:,}")
    if (seconds := job.seconds_left) is not None and job.done >= _ENOUGH_TO_ESTIMATE * job.total:
        parts.append(f"{max(round(seconds), 1)} s left" if seconds < 90 else f"{seconds / 60:.0f} min left")
    return " · ".join(parts)

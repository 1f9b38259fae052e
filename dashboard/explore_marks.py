"""The marks beside a name in Explore's tables."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from dashboard.table import Mark
from engine.projects.corrections import HELD_OUT
from engine.projects.view import View

_PRESENCE = {
    "new": Mark("new", "New in the latest period", bright=True),
    "absent": Mark("absent", "Not in the latest period"),
}


def cluster_marks(page: pd.DataFrame, with_notes: bool) -> list[list[Mark]]:
    if not with_notes:
        page = page.assign(status="", target_url="", note="")
    return [_of_cluster(cluster) for cluster in page.to_dict("records")]


def keyword_marks(view: View, page: pd.DataFrame) -> list[list[Mark]]:
    presence = page["presence"] if "presence" in page else [""] * len(page)
    marks = [[_PRESENCE[each]] if each in _PRESENCE else [] for each in presence]
    for own, place in zip(marks, view.corrections.places[page.index], strict=True):
        if place == HELD_OUT:
            own.append(Mark("edit", "Unclustered by hand", icon=True))
    return marks


def _of_cluster(cluster: Mapping[Hashable, Any]) -> list[Mark]:
    marks = []
    if cluster.get("new"):
        marks.append(_PRESENCE["new"])
    if cluster["status"]:
        marks.append(Mark(cluster["status"], f"Status: {cluster['status']}"))
    if cluster["target_url"]:
        marks.append(Mark("link", f"Target URL: {cluster['target_url']}", icon=True))
    if cluster["note"]:
        marks.append(Mark("notes", f"Note: {cluster['note']}", icon=True))
    if cluster["locked"]:
        marks.append(Mark("lock", "Locked: nothing joins or leaves", icon=True))
    elif cluster["edited"]:
        marks.append(Mark("edit", "Edited: it holds its keywords as the slider moves", icon=True))
    return marks

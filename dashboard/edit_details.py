"""The dialogs for what the analyst writes about a cluster: its name, target URL, status and note."""

from functools import partial

import streamlit as st

from dashboard.dialogs import close_dialog, field_key, open_dialog
from dashboard.edit_saving import save, save_each
from engine.projects import verbs
from engine.projects.corrections import EditedCluster
from engine.projects.view import View


def open_details(view: View, cluster: int) -> None:
    open_dialog("Name, URL, status and note", partial(_details, view, cluster))


def open_status(view: View, clusters: list[int]) -> None:
    open_dialog(f"Status of {len(clusters):,} clusters", partial(_status, view, clusters))


def _details(view: View, cluster: int) -> None:
    before = view.corrections.clusters.get(cluster) or EditedCluster(view.all_names[cluster])
    with st.form(field_key("details"), border=False):
        name = st.text_input("Name", before.name, key=field_key("first-field"), autocomplete="off").strip()
        typed = {
            "target_url": st.text_input(
                "Target URL", before.target_url, placeholder="The page for these keywords"
            ),
            "status": _status_control(before.status),
            "note": st.text_area("Note", before.note, height=90),
        }
        if not st.form_submit_button("Save", type="primary"):
            return
    fields = {field: text for field, text in typed.items() if text.strip() != getattr(before, field)}

    def describe(now: View) -> verbs.Edit:
        if name == before.name:
            return verbs.annotate(now, cluster, **fields)
        renamed = verbs.rename(now, cluster, name)
        if not fields:
            return renamed
        # An edit's last step sets its fields; those before it hold the cluster, which is needed once.
        noted = verbs.annotate(now, cluster, **fields).steps[-1]
        what = ", ".join(field.replace("_url", " URL") for field in fields)
        return verbs.Edit(f"{renamed.summary}; set its {what}", [*renamed.steps, noted], cluster)

    if fields or name != before.name:
        save(view, describe, [cluster])
    close_dialog()


def _status(view: View, clusters: list[int]) -> None:
    status = _status_control("")
    if st.button("Save" if status else "Clear their status", type="primary"):
        save_each(view, partial(verbs.annotate, status=status), clusters, "Set the status of")
        close_dialog()


def _status_control(status: str) -> str:
    options = list(dict.fromkeys(filter(None, (*verbs.STATUSES, status))))
    key = field_key("status")
    st.session_state.setdefault(key, status or None)  # a box that is given an index cannot be cleared
    chosen = st.selectbox("Status", options, None, key=key, placeholder="None", accept_new_options=True)
    return chosen or ""

"""Scripts and flags give a project's settings and its plan's options in one flat list."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from engine.planning.options import PlanOptions
from engine.projects.settings import Settings

PLAN_OPTIONS = tuple(each.name for each in fields(PlanOptions))


def settings_changes(settings: Settings, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as `Settings.changed` takes them."""
    changes = {name: value for name, value in options.items() if name not in PLAN_OPTIONS}
    plan = {name: value for name, value in options.items() if name in PLAN_OPTIONS}
    if isinstance(plan.get("match_types"), str):
        plan["match_types"] = [plan["match_types"]]
    if "match_types" in plan:
        plan["match_types"] = [str(each).capitalize() for each in plan["match_types"]]
    if "negatives" in plan:
        given = [plan["negatives"]] if isinstance(plan["negatives"], str) else plan["negatives"]
        plan["negatives"] = [(each, "Phrase") if isinstance(each, str) else each for each in given]
    if plan:
        changes["plan"] = PlanOptions.from_mapping({**settings.plan, **plan}).to_mapping()
    return changes


def with_options(settings: Settings, options: Mapping[str, Any]) -> Settings:
    return settings.changed(**settings_changes(settings, options))


def parsed(value: str) -> Any:
    """A flag's value: JSON where it is JSON (`0.1`, `true`, `["a", "b"]`), and otherwise text."""
    try:
        return json.loads(value)
    except ValueError:
        return value

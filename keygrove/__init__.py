"""Cluster keyword exports on your own machine. docs/api.md is the reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from engine.errors import InputError

if TYPE_CHECKING:
    from keygrove.inputs import read
    from keygrove.project import Project
    from keygrove.vectors import embed

__all__ = ["InputError", "Project", "embed", "read"]

# Loaded on first use, so that `keygrove --help` does not wait for pandas.
_HOMES = {"read": "inputs", "embed": "vectors", "Project": "project"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keygrove' has no attribute {name!r}")
    return getattr(import_module(f"keygrove.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

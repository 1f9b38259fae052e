"""How a keyword's figures are named and shown."""

import pandas as pd

from dashboard.table import Column

_LABELS = {"cpc": "CPC", "url": "URL"}
_WITH_DECIMALS = ("cpc", "cost", "conversions", "conversion_value", "position")


def label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def figure_column(name: str) -> Column:
    width = max(7 * len(label(name)) + 26, 60 if name == "cpc" else 84)  # fits the header and its arrow
    return Column(name, label(name), "decimal" if name in _WITH_DECIMALS else "count", width)


def known(frame: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    """Those of these columns that have any value."""
    return [name for name in names if name in frame and frame[name].notna().any()]

"""What an import yields, whichever tool wrote the file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.importing.report import Report

METRICS = (
    "volume",
    "difficulty",
    "cpc",
    "traffic_potential",
    "traffic",
    "clicks",
    "impressions",
    "cost",
    "conversions",
    "conversion_value",
    "position",
)
TEXTS = ("url", "intent", "parent_topic")
SUMMED = ("traffic", "clicks", "impressions", "cost", "conversions", "conversion_value")  # belong to the row
SOURCE_SEPARATOR = "; "
OWN_COLUMNS = ("key", "keyword", *METRICS, *TEXTS, "sources", "variant_group")

# A project's names for a competitor's figures, and for the part of a figure that came from Ads reports.
COMPETITORS = {name: f"competitor_{name}" for name in ("position", "url", "traffic")}
PAID = {name: f"paid_{name}" for name in ("clicks", "impressions")}

# Names that projects, plans and exports give to columns of their own.
RESERVED = frozenset(
    (
        *OWN_COLUMNS,
        *("row", "cluster", "cluster_id", "weight", "share", "volume_share", "brand", "question"),
        *("presence", "period", "unclustered_because", "similarity", "match", "excluded"),
        *COMPETITORS.values(),
        *PAID.values(),
        *(f"previous_{metric}" for metric in METRICS),
    )
)

_TEXT, _NUMBER = "str", "float64"
RANKINGS = dict.fromkeys(("key", "url", "site"), _TEXT) | {
    **dict.fromkeys(("position", "clicks", "impressions", "traffic"), _NUMBER),
    "source": _TEXT,
}
SERPS = {"key": _TEXT, "position": _NUMBER} | dict.fromkeys(("url", "title", "headings", "snippet"), _TEXT)
ADS = dict.fromkeys(("key", "campaign", "ad_group", "match_type", "state"), _TEXT) | dict.fromkeys(
    ("clicks", "impressions", "cost", "conversions", "conversion_value"), _NUMBER
)


def shaped(columns: Mapping[str, str], frame: pd.DataFrame | None = None) -> pd.DataFrame:
    """A frame with exactly these columns and types; those that `frame` lacks are unknown."""
    given = pd.DataFrame() if frame is None else frame.reset_index(drop=True)
    typed = {
        name: given[name].astype(kind) if name in given else _unknown(kind, len(given))
        for name, kind in columns.items()
    }
    return pd.DataFrame(typed, index=pd.RangeIndex(len(given)), copy=False)


def _unknown(kind: str, count: int) -> pd.Series:
    return pd.Series(
        pa.nulls(count, pa.large_string()) if kind == _TEXT else np.full(count, np.nan), dtype=kind
    )


def carried_names(headers: Iterable[str]) -> list[str]:
    """Names for a file's own columns that clash neither with ours nor with each other, ignoring case."""
    names: list[str] = []
    taken: set[str] = set()
    for header in headers:
        base = (
            f"{header} (imported)"
            if header.lower().replace("cluster id", "cluster_id") in RESERVED
            else header
        )
        name, copy = base, 1
        while name.lower() in taken:
            copy += 1
            name = f"{base} ({copy})"
        taken.add(name.lower())
        names.append(name)
    return names


@dataclass(frozen=True)
class KeywordTable:
    # A row per distinct keyword in first-seen order: the OWN_COLUMNS that the files have (always key,
    # keyword, volume and sources), then every other column under its own header.
    keywords: pd.DataFrame
    rankings: pd.DataFrame = field(default_factory=lambda: shaped(RANKINGS))  # per keyword and ranking URL
    serps: pd.DataFrame = field(default_factory=lambda: shaped(SERPS))  # per keyword and organic result
    # Per keyword, ad group and match type ("exact", "phrase", "broad" or the report's own word).
    ads: pd.DataFrame = field(default_factory=lambda: shaped(ADS))


@dataclass(frozen=True)
class KeywordFile:
    name: str
    digest: str  # of the bytes and options, so the same upload under another name is recognised
    table: KeywordTable
    report: Report

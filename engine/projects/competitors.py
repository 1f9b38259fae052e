"""Competitors' exports. They bring keywords, but where a competitor ranks is not where we do."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from engine.importing.details import sites
from engine.importing.table import COMPETITORS, KeywordTable


def competitors(tables: Sequence[KeywordTable], own_site: str | None) -> list[bool]:
    """Which files rank only other sites than ours."""
    own = sites(pd.Series([own_site.strip().removeprefix("sc-domain:")]))[0] if own_site else ""
    own = own or _likeliest(tables)
    return [
        "url" in table.keywords
        and len(table.rankings) > 0
        and not any(_same_site(host, own) for host in table.rankings["site"].unique())
        for table in tables
    ]


def as_competitors(table: KeywordTable) -> KeywordTable:
    return replace(table, keywords=table.keywords.rename(columns=COMPETITORS))


def _likeliest(tables: Sequence[KeywordTable]) -> str:
    """Only a site's owner has its impressions. Failing those, analysts load their own file first."""
    ranked = [table for table in tables if len(table.rankings)]
    if not ranked:
        return ""
    first = next((table for table in ranked if table.rankings["impressions"].notna().any()), ranked[0])
    hosts = first.rankings["site"]
    # A content gap report has no URL column of its own, and lists its target first.
    return hosts.value_counts().index[0] if "url" in first.keywords else hosts.iloc[0]


def _same_site(host: str, own: str) -> bool:
    """A subdomain counts, and so does a bare path, which comes from the site's own analytics."""
    return not host or f".{host}".endswith(f".{own}") or own.endswith(f".{host}")

"""Whose rankings the files hold: ours, and our competitors'."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.planning.groups import column
from engine.planning.options import PlanOptions
from engine.projects.view import View

_ORIGIN = r"(?i)^(?:sc-domain:|[a-z]+://)?(?:www\.)?"
_TRACKING = r"[?&](?:utm_[a-z]+|gclid|fbclid|srsltid)=[^&]*"


@dataclass(frozen=True)
class Sites:
    own: str | None
    detected: bool  # False: the analyst set it
    all: tuple[str, ...]  # most rankings first
    ours: pd.DataFrame  # a row per keyword and page: row, address, url, position, clicks, impressions
    theirs: pd.DataFrame  # row, site, url, position
    positions: np.ndarray  # ours, for every row in the project; NaN where we do not rank


def host(site: str) -> str:
    """The bare host of whatever the analyst typed or pasted."""
    return re.split(r"[/:?#]", re.sub(_ORIGIN, "", site.strip()))[0].lower()


def find_sites(view: View, options: PlanOptions) -> Sites:
    rankings = view.rankings[view.rankings["url"].notna()]
    hosts = rankings["site"].fillna("").str.lower().str.removeprefix("www.")
    chosen = host(options.own_site or "")
    own = chosen or _likeliest(rankings, hosts)
    # A path with no host comes from the site's own analytics.
    is_ours = (hosts == "") | (hosts == own) | hosts.str.endswith(f".{own}")
    ours = _by_page(rankings[is_ours])
    theirs = rankings.loc[~is_ours, ["row", "url", "position"]].assign(site=hosts[~is_ours])

    # Search Console's Queries table has our positions but no URLs.
    positions = np.full(len(view.labels), np.nan)
    positions[view.keywords.index] = column(view.keywords, "position")
    positions[theirs["row"][~theirs["row"].isin(view.keywords.index[_measured(view)])]] = np.nan
    best = ours.groupby("row")["position"].min()
    unknown = best[np.isnan(positions[best.index])]
    positions[unknown.index] = unknown
    return Sites(own, not chosen, tuple(hosts[hosts != ""].value_counts().index), ours, theirs, positions)


def _measured(view: View) -> np.ndarray:
    return column(view.keywords, "impressions") > 0


def _likeliest(rankings: pd.DataFrame, hosts: pd.Series) -> str | None:
    """Only a site's owner has its impressions. Failing those, analysts load their own file first."""
    named = hosts != ""
    if not named.any():
        return None
    mine = named & rankings["impressions"].notna()
    if not mine.any():
        sources = rankings["source"].fillna("")
        mine = named & (sources == sources[named].iloc[0])
    counts = hosts[mine].value_counts(sort=False)
    commonest = str(counts.idxmax())
    parent = min((site for site in counts.index if f".{commonest}".endswith(f".{site}")), key=len)
    if all(f".{site}".endswith(f".{parent}") for site in counts.index) or counts.max() > 0.8 * counts.sum():
        return str(parent)
    return str(counts.index[0])  # a content gap export lists the target before its competitors


def _by_page(rankings: pd.DataFrame) -> pd.DataFrame:
    """Fold the spellings of a page, jump links included, into the one that was seen most."""
    url = (
        rankings["url"].str.replace(r"#(?:[^!/].*)?$", "", regex=True).str.replace(_TRACKING, "", regex=True)
    )
    address = url.str.replace(_ORIGIN, "", regex=True).str.replace(r"/(?:index\.html?)?$", "", regex=True)
    pages = rankings.assign(url=url, address=address).sort_values(
        ["impressions", "position"], ascending=[False, True], kind="stable"
    )
    # A jump link is shown with its page, so its impressions are the page's over again.
    clicks = pages.groupby(["row", "address"], sort=False)["clicks"].transform("sum")
    pages = pages.assign(clicks=clicks.where(pages["clicks"].notna())).drop_duplicates(["row", "address"])
    return pages[["row", "address", "url", "position", "clicks", "impressions"]].reset_index(drop=True)

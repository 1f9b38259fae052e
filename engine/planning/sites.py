"""Whose rankings the files hold: ours, and our competitors'."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.planning.brand import brand_rows
from engine.planning.groups import column
from engine.planning.options import PlanOptions
from engine.planning.terms import replaced
from engine.projects.view import View

_ORIGIN = r"(?i)^(?:sc-domain:|[a-z]+://)?(?:www\.)?"
_SITE_COLUMN = re.compile(r"(\S+\.\S+)(?:: URL| \(pages\))")  # Ahrefs, Semrush
_TRACKING = r"[?&](?:utm_[a-z]+|gclid|fbclid|srsltid)=[^&#]*"


@dataclass(frozen=True)
class Sites:
    own: str | None
    detected: bool  # False: the analyst set it
    checked: bool  # the files say where we rank, even if that is nowhere
    all: tuple[str, ...]  # most rankings first
    ours: pd.DataFrame  # a row per keyword and page: row, address, url, position, clicks, impressions
    theirs: pd.DataFrame  # row, site, url, position
    positions: np.ndarray  # ours, for every row in the project; NaN where we do not rank
    brand: np.ndarray  # likewise: whether the query asks for us by name


def host(site: str) -> str:
    """The bare host of whatever the analyst typed or pasted."""
    return re.split(r"[/:?#]", re.sub(_ORIGIN, "", site.strip()))[0].lower()


def find_sites(view: View, options: PlanOptions) -> Sites:
    rankings = view.rankings[view.rankings["url"].notna()]
    hosts = rankings["site"].fillna("").str.lower().str.removeprefix("www.")
    chosen = host(options.own_site or "")
    compared = _compared(view)
    own = chosen or _likeliest(rankings, hosts, compared)
    # A path with no host comes from the site's own analytics.
    is_ours = (hosts == "") | (hosts == own) | hosts.str.endswith(f".{own}")
    ours = _by_page(rankings[is_ours])
    theirs = rankings.loc[~is_ours, ["row", "url", "position"]].assign(site=hosts[~is_ours])

    positions = _positions(view, ours, rankings[~is_ours])
    brand = brand_rows(view, own, ours.groupby("row")["position"].min())
    every = tuple(dict.fromkeys([*hosts[hosts != ""].value_counts().index, *compared]))
    return Sites(own, not chosen, len(ours) > 0 or own in compared, every, ours, theirs, positions, brand)


def _positions(view: View, ours: pd.DataFrame, theirs: pd.DataFrame) -> np.ndarray:
    """That of our most seen URL; a keyword's own figure averages over URLs, and may be a competitor's."""
    keywords = view.listing.keywords
    positions = column(keywords, "position").copy()
    # Search Console's Queries table has our positions but no URLs.
    measured = column(keywords, "impressions")[theirs["row"]] > 0
    positions[theirs["row"][~measured | theirs["impressions"].notna()]] = np.nan
    main = ours.dropna(subset="position").drop_duplicates("row")
    positions[main["row"]] = main["position"]
    return positions


def _compared(view: View) -> list[str]:
    """The sites that a content gap export has columns for, which lists the target first."""
    found = (_SITE_COLUMN.fullmatch(str(name)) for name in view.listing.keywords.columns)
    return [host(each[1]) for each in found if each]


def _likeliest(rankings: pd.DataFrame, hosts: pd.Series, compared: list[str]) -> str | None:
    """Only a site's owner has its impressions. Failing those, analysts load their own file first."""
    named = hosts != ""
    mine = named & rankings["impressions"].notna()
    if not mine.any():
        if compared or not named.any():
            return next(iter(compared), None)
        sources = rankings["source"].fillna("")
        mine = named & (sources == sources[named].iloc[0])
    counts = hosts[mine].value_counts()
    return min((site for site in counts.index if f".{counts.index[0]}".endswith(f".{site}")), key=len)


def _by_page(rankings: pd.DataFrame) -> pd.DataFrame:
    """Fold the spellings of a page, jump links included, into the one that was seen most."""
    url = replaced(
        rankings["url"], rf"#(?:[^!/].*)?$|{_TRACKING}", ""
    )  # "#!" and "#/" are an app's own pages
    address = replaced(url, rf"{_ORIGIN}|/(?:index\.html?)?$", "")
    pages = rankings.assign(url=url, address=address).sort_values(
        ["impressions", "position"], ascending=[False, True], kind="stable"
    )
    # A jump link is shown with its page, so its impressions are the page's over again.
    clicks = pages.groupby(["row", "address"], sort=False)["clicks"].transform("sum")
    pages = pages.assign(clicks=clicks.where(pages["clicks"].notna())).drop_duplicates(["row", "address"])
    return pages[["row", "address", "url", "position", "clicks", "impressions"]].reset_index(drop=True)

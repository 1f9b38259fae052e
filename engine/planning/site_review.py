"""What the site already has for each page of the plan, and what to do about it."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.planning.cannibalisation import cannibalisation, demand, organic
from engine.planning.groups import has, listed
from engine.planning.options import PlanOptions
from engine.planning.pages import Pages, find_pages
from engine.planning.sites import Sites, find_sites
from engine.projects.view import View

ACTIONS = ("create", "improve", "merge", "not checked")
IN_SIGHT = 20  # the second page of results; hardly anyone looks further
FAR_DOWN = 30  # a page that is about a query is seldom lower
MATERIAL = 0.1  # a smaller share of the impressions does not decide an action
EXPORTS = "Search Console with query and page, Ahrefs Organic keywords, or Semrush Organic positions"


@dataclass(frozen=True)
class SiteReview:
    """A report is None when the loaded files cannot support it, and empty when it found nothing."""

    sites: Sites
    missing: str | None  # why the actions are "not checked", and the export to add
    pages: pd.DataFrame  # by page number: the page's own columns, action, url, url_position, why
    near_misses: pd.DataFrame | None
    cannibalisation: pd.DataFrame | None
    dismissed: pd.DataFrame | None  # cannibalisation that the analyst has waved away
    gaps: pd.DataFrame | None


def site_review(view: View, options: PlanOptions, dismissed: Set[str] = frozenset()) -> SiteReview:
    pages, sites = find_pages(view, options), find_sites(view, options)
    near_misses = _near_misses(view, sites, options)
    gaps = _gaps(pages, sites) if len(sites.theirs) else None
    if not sites.checked:
        whose = f" for {sites.own}" if sites.own else ""
        missing = f"No ranking URLs are loaded{whose}. Add an export from {EXPORTS}."
        blank = pd.Series(index=pages.table.index, dtype="str")
        table = pages.table.assign(action="not checked", url=blank, url_position=np.nan, why=blank)
        return SiteReview(sites, missing, table, near_misses, None, None, gaps)

    found = cannibalisation(view, sites, options, dismissed)
    standing, waved = (found[found["dismissed"] == flag].drop(columns="dismissed") for flag in (False, True))
    table = pages.table.join(_actions(view, pages, sites, standing))
    return SiteReview(sites, None, table, near_misses, standing, waved, gaps)


def _actions(view: View, pages: Pages, sites: Sites, rivals: pd.DataFrame) -> pd.DataFrame:
    ours = sites.ours.assign(page=pages.of_row[sites.ours["row"]])
    ours["seen"] = ours["impressions"].fillna(pd.Series(view.weights[ours["row"]], ours.index)) + 1e-6
    best = _ranking_urls(ours).reindex(pages.table.index)

    contested = ours["seen"] * ours["row"].isin(rivals["row"])
    contested = contested.groupby(ours["page"]).sum() / ours.groupby("page")["seen"].sum()
    rivals = rivals.assign(page=pages.of_row[rivals["row"]]).drop_duplicates("page").set_index("page")
    rivals = rivals.reindex(best.index)
    merge = contested.reindex(best.index) >= MATERIAL
    absent, stray = best["url"].isna(), (best["url_position"] > FAR_DOWN) & (best["focus"] < MATERIAL)
    why = np.select(
        [merge, absent, stray, best["url_position"] <= 3],
        [
            "Merge "
            + rivals["rival_url"]
            + " into "
            + rivals["url"]
            + ": both rank for “"
            + rivals["keyword"]
            + "”",
            "No page of ours ranks for these keywords",
            f"Only a page about something else ranks, below position {FAR_DOWN}",
            "Already in the top three: keep it up to date",
        ],
        "Ranks, with room to climb",
    )
    action = np.select([merge, absent | stray], ["merge", "create"], "improve")
    return best[["url", "url_position"]].assign(action=pd.array(action, "str"), why=pd.array(why, "str"))


def _ranking_urls(ours: pd.DataFrame) -> pd.DataFrame:
    """By page: the URL that draws most, its position, and the page's share of all that the URL draws."""
    seen, position = ours["seen"], ours["position"].clip(lower=1)
    ours = ours.assign(
        pull=seen / position.fillna(IN_SIGHT), seen=seen.where(position.notna()), placed=seen * position
    )
    grouped = ours.groupby(["page", "address"], sort=False)
    urls = grouped[["pull", "seen", "placed"]].sum().join(grouped["url"].first()).reset_index()
    urls["url_position"] = urls["placed"] / urls["seen"]
    urls["focus"] = urls["pull"] / urls.groupby("address")["pull"].transform("sum")
    return (
        urls.sort_values(["pull", "address"], ascending=[False, True])
        .drop_duplicates("page")
        .set_index("page")
    )


def _near_misses(view: View, sites: Sites, options: PlanOptions) -> pd.DataFrame | None:
    if np.isnan(sites.positions).all():
        return None
    keywords = organic(view, sites)
    asked, position = demand(keywords), sites.positions[keywords.index]
    close = (position >= options.near_miss_from) & (position <= options.near_miss_to)
    shown = [
        "keyword",
        "cluster_id",
        "cluster",
        *(c for c in ("impressions", "clicks", "volume") if has(keywords, c)),
    ]
    found = keywords[shown].assign(position=position)
    if len(sites.ours):
        found["url"] = sites.ours.drop_duplicates("row").set_index("row")["url"].reindex(keywords.index)
    wanted = np.flatnonzero(close & ~sites.brand[keywords.index] & (asked >= options.impression_floor))
    return found.iloc[wanted[np.argsort(-asked[wanted], kind="stable")]].rename_axis("row").reset_index()


def _gaps(pages: Pages, sites: Sites) -> pd.DataFrame:
    """Pages where a competitor is in sight and we rank for no keyword at all."""
    held = pages.of_row[np.union1d(sites.ours["row"], np.flatnonzero(~np.isnan(sites.positions))).astype(int)]
    theirs = sites.theirs.assign(page=pages.of_row[sites.theirs["row"]])
    theirs = theirs[(theirs["page"] >= 0) & ~theirs["page"].isin(held) & ~(theirs["position"] > IN_SIGHT)]
    theirs = theirs.sort_values(["position", "site", "url"]).drop_duplicates(["page", "site"])
    best = theirs.drop_duplicates("page").set_index("page")
    return pages.table.assign(
        competitors=listed(theirs["page"].to_numpy(), theirs["site"], len(pages), 10, ", "),
        competitor_position=best["position"],
        competitor_url=best["url"],
    ).loc[best.index.sort_values()]

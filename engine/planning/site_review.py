"""What the site already has for each page of the plan, and what to do about it."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.planning.cannibalisation import cannibalisation, demand
from engine.planning.groups import has, listed
from engine.planning.options import PlanOptions
from engine.planning.pages import Pages, find_pages
from engine.planning.sites import Sites, find_sites
from engine.projects.view import View

ACTIONS = ("create", "improve", "merge", "not checked")
IN_SIGHT = 20  # the second page of results; hardly anyone looks further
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
    if not len(sites.ours):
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
    seen = ours["impressions"].fillna(pd.Series(view.weights[ours["row"]], ours.index)) + 1e-6
    position = ours["position"].clip(lower=1)
    ours = ours.assign(
        pull=seen / position.fillna(IN_SIGHT), seen=seen.where(position.notna()), placed=seen * position
    )
    urls = ours[ours["page"] >= 0].groupby(["page", "address"], sort=False)
    urls = urls[["pull", "seen", "placed"]].sum().join(urls["url"].first()).reset_index()
    urls = urls.sort_values(["pull", "address"], ascending=[False, True])
    urls["url_position"] = urls["placed"] / urls["seen"]
    # Counted over every keyword, so that a filter cannot change what a URL is mainly about.
    urls["stray"] = (urls["url_position"] > IN_SIGHT) & (
        urls["pull"] < 0.1 * ours.groupby("address")["pull"].sum()[urls["address"]].to_numpy()
    )
    best = urls.drop_duplicates("page").set_index("page").reindex(pages.table.index)

    rivals = rivals.assign(page=pages.of_row[rivals["row"]])
    rivals = rivals[rivals["page"] >= 0].drop_duplicates("page").set_index("page").reindex(best.index)
    merge = rivals["url"].notna()
    absent, stray = best["url"].isna(), best["stray"].eq(True)
    why = np.select(
        [merge, absent, stray, best["url_position"] <= 3],
        [
            "Competes with "
            + rivals["rival_url"].where(rivals["rival_url"] != best["url"], rivals["url"])
            + " for “"
            + rivals["keyword"]
            + "”",
            "No page of ours ranks for these keywords",
            f"Only a page about something else ranks, below position {IN_SIGHT}",
            "Already in the top three: keep it up to date",
        ],
        "Ranks, with room to climb",
    )
    action = np.select([merge, absent | stray], ["merge", "create"], "improve")
    return best[["url", "url_position"]].assign(action=pd.array(action, "str"), why=pd.array(why, "str"))


def _near_misses(view: View, sites: Sites, options: PlanOptions) -> pd.DataFrame | None:
    if np.isnan(sites.positions).all():
        return None
    keywords = view.keywords
    asked, position = demand(keywords), sites.positions[keywords.index]
    # An average over several URLs hides a first place, so where there are URLs the main one is judged.
    main = sites.ours.drop_duplicates("row").set_index("row").reindex(keywords.index)
    position = np.where(main["position"].notna(), main["position"], position)
    close = (position >= options.near_miss_from) & (position <= options.near_miss_to)
    shown = [
        "keyword",
        "cluster_id",
        "cluster",
        *(c for c in ("impressions", "clicks", "volume") if has(keywords, c)),
    ]
    found = keywords[shown].assign(position=position)
    if len(sites.ours):
        found["url"] = main["url"]
    wanted = np.flatnonzero(close & (asked >= options.impression_floor))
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

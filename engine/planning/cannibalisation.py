"""Queries for which two of our own pages compete."""

import hashlib
from collections.abc import Set

import numpy as np
import pandas as pd

from engine.planning.groups import column
from engine.planning.options import DISMISSALS, PlanOptions
from engine.planning.places import page_places, words_of
from engine.planning.sites import Sites
from engine.projects.view import View

KIND = DISMISSALS
TOP = 1.5  # an average position this good is first place, the only one that is given sitelinks


def organic(view: View, sites: Sites) -> pd.DataFrame:
    """The keywords in sight, without the clicks and impressions that an Ads report adds to theirs."""
    keywords = view.keywords
    if not len(view.ads):
        return keywords
    figures = [name for name in ("clicks", "impressions") if name in keywords]
    unpaid = keywords[figures]
    if len(view.periods) == 1:  # in a later period, the Ads rows may be older than the keywords' figures
        paid = view.ads.groupby("row")[figures].sum().reindex(keywords.index, fill_value=0)
        unpaid = (unpaid - paid).where((unpaid - paid).gt(0).any(axis=1), axis=0)
    measured = sites.ours.groupby("row")[figures].sum(min_count=1).reindex(keywords.index)
    return keywords.assign(**measured.fillna(unpaid))


def demand(keywords: pd.DataFrame) -> np.ndarray:
    """What the impression floor is compared with; infinite where the files have no such figure."""
    impressions = column(keywords, "impressions")
    figure = np.where(np.isnan(impressions), column(keywords, "volume"), impressions)
    return np.full(len(figure), np.inf) if np.isnan(figure).all() else np.nan_to_num(figure)


def cannibalisation(view: View, sites: Sites, options: PlanOptions, dismissed: Set[str]) -> pd.DataFrame:
    """A row per query and weaker page, most demand first, with the dismissed ones marked."""
    keywords = organic(view, sites)
    asked = pd.Series(demand(keywords), keywords.index)
    wanted = asked.index[(asked >= options.impression_floor) & ~sites.brand[asked.index]]
    ours = sites.ours[sites.ours.duplicated("row", keep=False) & sites.ours["row"].isin(wanted)]

    # Rank trackers have no impressions; there a page's pull falls with its position, as clicks do.
    measured = ours["impressions"].notna().groupby(ours["row"]).transform("any")
    pull = ours["impressions"].where(measured, 1 / ours["position"].clip(lower=1))
    ours = ours.assign(share=pull / pull.groupby(ours["row"]).transform("sum"))
    ours = ours[ours["share"] >= options.rival_share - 1e-9]
    ours = ours[ours.duplicated("row", keep=False)]

    places = page_places(sites.ours["address"].unique()) if len(ours) else {}
    queries = keywords["keyword"].reindex(ours["row"])
    elsewhere = [
        " ".join(sorted(places[address].difference(words_of(query))))
        for address, query in zip(ours["address"], queries, strict=True)
    ]
    ours = ours.assign(elsewhere=pd.array(elsewhere, "str")).sort_values(
        ["clicks", "share", "position", "address"], ascending=[False, False, True, True]
    )
    weaker = ours.duplicated(["row", "elsewhere"])
    pairs = ours[~weaker].merge(
        ours[weaker].add_prefix("rival_"),
        left_on=["row", "elsewhere"],
        right_on=["rival_row", "rival_elsewhere"],
    )
    sitelink = (pairs[["position", "rival_position"]].min(axis=1) <= TOP) | (
        (pairs["position"] == pairs["rival_position"]) & (pairs["share"] == pairs["rival_share"])
    )
    pairs = pairs[~sitelink]

    about = keywords.loc[pairs["row"]]
    keys = [
        _key(query, first, second)
        for query, first, second in zip(
            about["keyword"], pairs["address"], pairs["rival_address"], strict=True
        )
    ]
    sides = [f"{side}{name}" for side in ("", "rival_") for name in ("url", "share", "position")]
    found = about[[c for c in ("keyword", "cluster_id", "cluster", "impressions", "volume") if c in about]]
    found = found.rename_axis("row").reset_index().join(pairs[sides].reset_index(drop=True))
    found["key"] = pd.array(keys, "str")
    found["dismissed"] = found["key"].isin(dismissed)
    return found.iloc[np.lexsort((found["row"], -asked[found["row"]].to_numpy()))].reset_index(drop=True)


def _key(query: str, *addresses: str) -> str:
    """The same next month and at any threshold, even if the two pages change places."""
    identity = "\n".join([query.casefold(), *sorted(addresses)])
    return f"cannibalisation:{hashlib.sha256(identity.encode()).hexdigest()[:16]}"

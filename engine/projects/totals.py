"""Adding keywords' figures up by cluster."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine.importing.table import PAID
from engine.projects.listing import COMPARED

_SUMMED = ("clicks", "impressions", "cost", "conversions", "conversion_value", *PAID.values())


def counted_once(keywords: pd.DataFrame, column: str, labels: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Volumes that can be summed: of Planner's close variants in one cluster, the first has it all."""
    volumes = keywords[column].to_numpy(float, copy=True)
    if "variant_group" in keywords:
        variants = keywords.loc[keywords["variant_group"].notna(), ["variant_group", column]]
        variants = variants.assign(label=labels[variants.index]).iloc[np.argsort(ranks[variants.index])]
        volumes[variants.index[variants.duplicated()]] *= 0
    return volumes


def spread_over_variants(keywords: pd.DataFrame, volumes: np.ndarray) -> np.ndarray:
    """Volumes that can be summed at any threshold: close variants divide theirs equally."""
    if "variant_group" not in keywords:
        return volumes
    sizes = keywords.groupby(["variant_group", "volume"])["key"].transform("size")
    return volumes / sizes.fillna(1).to_numpy()


def cluster_totals(
    keywords: pd.DataFrame,
    rows: np.ndarray,
    labels: np.ndarray,
    shares: Mapping[str, np.ndarray],
    ranks: np.ndarray,
) -> pd.DataFrame:
    """A total is unknown, not zero, when none of the cluster's keywords has the figure."""
    clusters, member_of = np.unique(labels[rows], return_inverse=True)

    def column(name: str) -> np.ndarray:
        return keywords[name].to_numpy(float)

    def total(values: np.ndarray) -> np.ndarray:
        known = ~np.isnan(values[rows])
        sums = np.bincount(member_of[known], values[rows][known], len(clusters))
        return np.where(np.bincount(member_of[known], minlength=len(clusters)) > 0, sums, np.nan)

    def position(prefix: str) -> np.ndarray:
        positions = column(f"{prefix}position")
        shown = column(f"{prefix}impressions") if f"{prefix}impressions" in keywords else positions * 0
        if not prefix and PAID["impressions"] in keywords:  # an advert has no position
            shown = shown - np.nan_to_num(column(PAID["impressions"]))
        weights = np.where(np.isnan(positions), np.nan, np.fmax(shown, 1))
        return total(positions * weights) / total(weights)

    totals = {"keywords": np.bincount(member_of, minlength=len(clusters))}
    totals |= {name: total(values) for name, values in shares.items()}
    totals |= {name: total(column(name)) for name in _SUMMED if name in keywords}
    if "position" in keywords:
        totals["position"] = position("")
    if "presence" in keywords:
        totals["new_keywords"] = total(keywords["presence"].eq("new").to_numpy(float)).astype(int)
    for metric in COMPARED:
        name = f"previous_{metric}"
        if name not in keywords:
            continue
        if metric == "position":
            totals["position_change"] = totals["position"] - position("previous_")
        else:
            before = counted_once(keywords, name, labels, ranks) if metric == "volume" else column(name)
            totals[f"{metric}_change"] = np.nan_to_num(totals[metric]) - np.nan_to_num(total(before))
    return pd.DataFrame(totals, pd.Index(clusters.astype(np.int64), name="cluster_id"))

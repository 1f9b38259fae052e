"""Everything the analyst can set about how keywords are grouped."""

from dataclasses import dataclass

METHODS = ("hierarchy", "leiden", "hdbscan", "serp")
DISTANCES = ("centred", "cosine", "wording")

# Similarities are compared as integers, because float32 0.7 is below 0.7 in the browser.
SCALE = 10_000


def scaled(threshold: float) -> int:
    return round(threshold * SCALE)


@dataclass(frozen=True)
class Similarity:
    """What counts as alike. A change here rebuilds the hierarchy."""

    distance: str = "centred"
    neighbours: int = 15
    max_size: int | None = None
    keep_apart: tuple[tuple[str, ...], ...] = ()  # each rule lists terms that never share a cluster
    serp_weight: float = 0.0  # the share of a keyword's vector that comes from its search results


@dataclass(frozen=True)
class Grouping:
    """How alike keywords become clusters."""

    method: str = "hierarchy"
    threshold: float | None = None  # None is the model's default
    min_size: int = 2
    attach_leftovers: bool = False
    resolution: float = 0.25  # leiden
    min_samples: int = 1  # hdbscan
    selection: str = "eom"  # hdbscan: "leaf" for many small clusters, "eom" for fewer and broader
    shared_urls: int = 3  # serp
    linkage: str = "soft"  # serp: "soft" shares URLs with the head keyword, "hard" with every member

"""Pages grouped into topics, by average linkage on the pages' own vectors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.clustering.arrays import blocks, group_sums, listed_pairs, unit
from engine.clustering.centring import centred
from engine.clustering.features import Features
from engine.clustering.linkage import Forest, Links
from engine.clustering.neighbours import search
from engine.embedding.catalogue import default_threshold
from engine.planning.options import TOPIC_RANGE, PlanOptions
from engine.planning.pages import Pages, find_pages, unfiltered
from engine.planning.topic_names import name_topics, stemmed
from engine.projects.memo import Memo
from engine.projects.view import View

BELOW_PAGES = 0.25  # the default topic threshold lies this far under the model's default for pages
NEIGHBOURS = 5  # a keyword; enough to link its page to the nearby ones
RELATED_NICHES = 0.45  # cosine of two centres; socks, recipes and loans are below 0.3 of each other
NAMING_KEYWORDS = 5  # a page; its heaviest say what it is about


@dataclass(frozen=True)
class Topics:
    """By page number."""

    names: np.ndarray
    claims: np.ndarray  # the page with the highest claim in its topic is the pillar


_recent: Memo[tuple[np.ndarray, Topics]] = Memo(4)


def topic_threshold(view: View, options: PlanOptions) -> float:
    if options.topic_threshold is not None:
        return options.topic_threshold
    return round(max(default_threshold(view.settings.model) - BELOW_PAGES, TOPIC_RANGE[0]), 2)


def find_topics(view: View, pages: Pages, options: PlanOptions) -> Topics:
    """Topics are made from the whole project, so that a filter or a selection leaves them as they are."""
    threshold = topic_threshold(view, options)

    def whole() -> tuple[np.ndarray, Topics]:
        everything = unfiltered(view)
        every = pages if everything is view else find_pages(everything, options)
        return every.of_row, _topics(everything, every, threshold)

    of_row, topics = _recent.get(
        (view.features.space.folder, view.stamp, threshold, options.lone_weight), whole
    )
    # A close variant whose twin is filtered out can be a page here and none in the whole.
    numbers = of_row[pages.table["head"]]
    names = np.where(numbers >= 0, np.append(topics.names, "")[numbers], pages.table["page"].to_numpy(object))
    return Topics(names, np.append(topics.claims, 0)[numbers])


def _topics(view: View, pages: Pages, threshold: float) -> Topics:
    if not len(pages):
        return Topics(np.empty(0, object), np.empty(0))
    vectors, niches = _page_vectors(view.features, pages)
    roots = _linked(view.features, pages, vectors, niches, threshold)

    weights = pages.table["weight"].to_numpy()
    groups = pd.factorize(roots)[0]
    groups = np.argsort(np.argsort(-np.bincount(groups, weights), kind="stable"))[groups]
    # A pillar is heavy and typical of its topic. The fourth power keeps out a heavy page at the edge.
    typical = np.vecdot(vectors, unit(group_sums(vectors, groups, groups.max() + 1))[groups])
    claims = (weights + 1) * typical.clip(0).round(4).astype(float) ** 4
    by_claim = np.argsort(-claims, kind="stable")
    members: list[list[str]] = [[] for _ in range(groups.max() + 1)]
    for group, name in zip(groups[by_claim], pages.table["page"].iloc[by_claim].tolist(), strict=True):
        members[group].append(name)

    keywords = view.keywords[["keyword"]].assign(page=pages.of_row[view.keywords.index])
    keywords = keywords[(keywords["page"] >= 0) & (np.bincount(groups)[groups] > 1)[keywords["page"]]]
    keywords = keywords.groupby("page").head(NAMING_KEYWORDS)
    page = keywords["page"].to_numpy()
    votes = np.sqrt(weights + 1)[page] / np.bincount(page)[page]
    names = np.array(name_topics(keywords["keyword"], groups[page], votes, members), object)[groups]
    # But a page with the topic's very name among its keywords is the natural pillar.
    namesakes = stemmed(keywords["keyword"]) == stemmed(pd.Series(names[page], keywords.index, "str"))
    claims[page[namesakes]] += claims.max()
    return Topics(names, claims)


def _linked(
    features: Features, pages: Pages, vectors: np.ndarray, niches: np.ndarray, threshold: float
) -> np.ndarray:
    forest = Forest(vectors.copy(), np.empty((len(pages), 0), np.int32), None)
    centres = unit(features.centres.copy())
    related = centres @ centres.T >= RELATED_NICHES

    def links_between(a: np.ndarray, b: np.ndarray) -> Links:
        allowed = related[niches[a], niches[b]]
        return forest.link(a[allowed], b[allowed])

    of_row = np.append(pages.of_row, -1)
    links = links_between(*(of_row[rows] for rows in listed_pairs(features.space.neighbours[:, :NEIGHBOURS])))
    for floor in np.arange(0.85, threshold, -0.1):
        links = forest.grow(links, floor)
    # Neighbouring keywords are mostly on one page, so the graph runs short of links between topics.
    grown = forest.open_clusters()
    nearest = search(forest.means, grown, grown, NEIGHBOURS, probes=3).rows
    forest.grow(
        Links.joined([links, links_between(np.repeat(grown, NEIGHBOURS), nearest.ravel())]), threshold
    )
    return forest.roots()


def _page_vectors(features: Features, pages: Pages) -> tuple[np.ndarray, np.ndarray]:
    """Vectors half-way between raw and centred, and each page's niche.

    Raw vectors make one topic of a whole niche. Centred ones have lost their niche, and would put
    "cheap socks" with "cheap loans".
    """
    rows = np.flatnonzero((pages.of_row >= 0) & features.readable)
    rows = rows[np.argsort(pages.of_row[rows], kind="stable")]
    vectors = np.zeros((len(pages), features.space.vectors.shape[1]), np.float32)
    for block in blocks(len(rows)):
        numbers = pages.of_row[rows[block]]
        first, last = numbers[0], numbers[-1] + 1
        vectors[first:last] += group_sums(features.space.vectors[rows[block]], numbers - first, last - first)
    niches = np.empty(len(pages), np.int64)
    for block in blocks(len(pages)):
        raw = unit(vectors[block])
        niches[block] = (raw @ unit(features.centres.copy()).T).argmax(axis=1)
        vectors[block] = unit(raw + centred(raw, features.centres)) * raw.any(axis=1, keepdims=True)
    return vectors, niches

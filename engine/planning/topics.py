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
from engine.planning.topic_names import name_topics
from engine.projects.memo import Memo
from engine.projects.view import View

BELOW_PAGES = 0.25  # the default topic threshold lies this far under the model's default for pages
NEIGHBOURS = 5  # a keyword; enough to link its page to the nearby ones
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
    vectors = _page_vectors(view.features, pages)
    forest = Forest(vectors.copy(), np.empty((len(pages), 0), np.int32), None)
    a, b = listed_pairs(view.features.space.neighbours[:, :NEIGHBOURS])
    of_row = np.append(pages.of_row, -1)
    links = forest.link(of_row[a], of_row[b])
    for floor in np.arange(0.85, threshold, -0.1):
        links = forest.grow(links, floor)
    # Neighbouring keywords are mostly on one page, so the graph runs short of links between topics.
    grown = forest.open_clusters()
    nearby = forest.link(np.repeat(grown, 8), search(forest.means, grown, grown, 8, probes=3).rows.ravel())
    forest.grow(Links.joined([links, nearby]), threshold)

    weights = pages.table["weight"].to_numpy()
    groups = pd.factorize(forest.roots())[0]
    groups = np.argsort(np.argsort(-np.bincount(groups, weights), kind="stable"))[groups]
    # A pillar is heavy and typical of its topic. The fourth power stops a heavy page at the edge from winning.
    typical = np.vecdot(vectors, unit(group_sums(vectors, groups, groups.max() + 1))[groups])
    claims = (weights + 1) * typical.clip(0).round(4).astype(float) ** 4
    pillars = pd.Series(claims).groupby(groups).idxmax().to_numpy()

    keywords = view.keywords[["keyword"]].assign(page=pages.of_row[view.keywords.index])
    keywords = keywords[(keywords["page"] >= 0) & (np.bincount(groups)[groups] > 1)[keywords["page"]]]
    keywords = keywords.groupby("page").head(NAMING_KEYWORDS)
    page = keywords["page"].to_numpy()
    votes = np.sqrt(weights + 1)[page] / np.bincount(page)[page]
    names = name_topics(keywords["keyword"], groups[page], votes, pages.table["page"].iloc[pillars].tolist())
    return Topics(np.array(names, object)[groups], claims)


def _page_vectors(features: Features, pages: Pages) -> np.ndarray:
    """Half-way between raw and centred.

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
    for block in blocks(len(pages)):
        raw = unit(vectors[block])
        vectors[block] = unit(raw + centred(raw, features.centres)) * raw.any(axis=1, keepdims=True)
    return vectors

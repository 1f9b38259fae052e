"""Pages grouped into topics, by average linkage on the pages' own vectors."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.clustering.arrays import blocks, group_sums, listed_pairs, unit
from engine.clustering.centring import centred
from engine.clustering.features import Features
from engine.clustering.kmeans import kmeans
from engine.clustering.neighbours import search
from engine.embedding.catalogue import default_threshold
from engine.planning.options import TOPIC_RANGE, PlanOptions
from engine.planning.pages import Pages, find_pages, unfiltered
from engine.planning.topic_linkage import linked
from engine.planning.topic_names import name_topics, stemmed
from engine.projects.filters import Filter
from engine.projects.memo import Memo
from engine.projects.view import View

BELOW_PAGES = 0.35  # the default topic threshold lies this far under the model's default for pages
NEIGHBOURS = 5  # a keyword; enough to link its page to the nearby ones
LARGEST = 60  # pages, or a fortieth of a big plan; without it, all of "socks" becomes one topic
RELATED_NICHES = 0.45  # cosine of two centres; socks, recipes and loans are below 0.3 of each other
PAGES_PER_NICHE = 40  # enough for a centre to show the niche and not one subject in it
MOST_NICHES = 24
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

    # Not the view's stamp, which changes with every filter and plan option.
    state, grouped_by = view.state, repr(replace(view.settings, filter=Filter(), plan={}))
    # Nor the edit log, which grows with every note.
    renamed = sorted((cluster, each.name) for cluster, each in view.corrections.clusters.items())
    edits = hash((view.assignment.labels.tobytes(), *renamed))
    project = (view.features.space.folder, state.revision, state.files, edits, grouped_by)
    of_row, topics = _recent.get((project, threshold, options.lone_weight), whole)
    # A close variant whose twin is filtered out can be a page here and none in the whole.
    numbers = of_row[pages.table["head"]]
    names = np.where(numbers >= 0, np.append(topics.names, "")[numbers], pages.table["page"].to_numpy(object))
    return Topics(names, np.append(topics.claims, 0)[numbers])


def _topics(view: View, pages: Pages, threshold: float) -> Topics:
    if not len(pages):
        return Topics(np.empty(0, object), np.empty(0))
    raw = _raw_vectors(view.features, pages)
    vectors = _half_centred(raw, view.features.centres)
    roots = _grouped(view.features, pages, raw, vectors, threshold)

    weights = pages.table["weight"].to_numpy()
    groups = pd.factorize(roots)[0]
    groups = np.argsort(np.argsort(-np.bincount(groups, weights), kind="stable"))[groups]
    # A pillar is heavy and typical of its topic. The fourth power keeps out a heavy page at the edge.
    typical = np.vecdot(vectors, unit(group_sums(vectors, groups, groups.max() + 1))[groups])
    claims = (weights + 1) * typical.clip(0).round(4).astype(float) ** 4
    pillars = pages.table["page"].iloc[pd.Series(claims).groupby(groups).idxmax()].tolist()

    keywords = view.keywords[["keyword"]].assign(page=pages.of_row[view.keywords.index])
    keywords = keywords[(keywords["page"] >= 0) & (np.bincount(groups)[groups] > 1)[keywords["page"]]]
    keywords = keywords.groupby("page").head(NAMING_KEYWORDS)
    page = keywords["page"].to_numpy()
    votes = np.sqrt(weights + 1)[page] / np.bincount(page)[page]
    names = np.array(name_topics(keywords["keyword"], groups[page], votes, pillars), object)[groups]
    # But a page with the topic's very name among its keywords is the natural pillar.
    namesakes = stemmed(keywords["keyword"]) == stemmed(pd.Series(names[page], keywords.index, "str"))
    claims[page[namesakes]] += claims.max()
    return Topics(names, claims)


def _grouped(
    features: Features, pages: Pages, raw: np.ndarray, vectors: np.ndarray, threshold: float
) -> np.ndarray:
    niches, related = _niches(raw)
    largest = max(LARGEST, len(pages) // 40)

    def grown(groups: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        allowed = related[niches[a], niches[b]]
        return linked(vectors, groups, (a[allowed], b[allowed]), threshold, largest)

    of_row = np.append(pages.of_row, -1)
    a, b = listed_pairs(features.space.neighbours[:, :NEIGHBOURS])
    groups = grown(np.arange(len(pages)), of_row[a], of_row[b])
    # Neighbouring keywords are mostly on one page, so the graph runs short of links between topics.
    leaders = np.unique(groups)
    nearest = search(unit(group_sums(vectors, groups, len(pages))), leaders, leaders, NEIGHBOURS, probes=3)
    return grown(groups, np.repeat(leaders, NEIGHBOURS), nearest.rows.ravel())


def _raw_vectors(features: Features, pages: Pages) -> np.ndarray:
    rows = np.flatnonzero((pages.of_row >= 0) & features.readable)
    rows = rows[np.argsort(pages.of_row[rows], kind="stable")]
    vectors = np.zeros((len(pages), features.space.vectors.shape[1]), np.float32)
    for block in blocks(len(rows)):
        numbers = pages.of_row[rows[block]]
        first, last = numbers[0], numbers[-1] + 1
        vectors[first:last] += group_sums(features.space.vectors[rows[block]], numbers - first, last - first)
    return unit(vectors)


def _half_centred(raw: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Raw vectors make one topic of a whole niche; centred ones put "cheap socks" with "cheap loans"."""
    vectors = np.empty_like(raw)
    for block in blocks(len(raw)):
        part = raw[block]
        vectors[block] = unit(part + centred(part, centres)) * part.any(axis=1, keepdims=True)
    return vectors


def _niches(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each page's niche, and which niches are related. They keep "moss pole" from "trekking poles"."""
    count = int(np.clip(len(raw) // PAGES_PER_NICHE, 1, MOST_NICHES))
    centres = unit(kmeans(raw, np.arange(len(raw)), count, sample=100 * MOST_NICHES, rounds=8)[0])
    return (raw @ centres.T).argmax(axis=1), centres @ centres.T >= RELATED_NICHES

"""A short name for each topic, from the words that its keywords share and other topics lack."""

import numpy as np
import pandas as pd

from engine.planning.terms import find_terms

CANDIDATES = 12  # a topic; later ones are reached only when earlier names are taken
BY_LENGTH = np.array(
    [0, 1, 1.6, 1.7]
)  # "banana bread" says more than "banana", though fewer keywords hold it
ENOUGH = 0.5  # of a topic; a term that covers less is joined by a second


def name_topics(texts: pd.Series, topics: np.ndarray, votes: np.ndarray, fallbacks: list[str]) -> list[str]:
    """Distinct names. Each of the texts has a topic and a vote; low-numbered topics choose first."""
    terms = find_terms(texts.str.lower().str.replace(r'[?!,;"()]', " ", regex=True).str.strip())
    useful = (terms.whole & terms.texts.str.contains(r"[^\d\s.&+/:-]").to_numpy())[terms.ids]
    owners = terms.owners[useful]
    codes, pairs = pd.factorize(terms.ids[useful] * len(fallbacks) + topics[owners])
    ids, topic = np.divmod(pairs, len(fallbacks))
    held = np.bincount(codes, votes[owners], len(pairs))
    cover = held / np.bincount(topics, votes)[topic]
    score = cover * (held / terms.totals(votes)[ids]) ** 0.3 * BY_LENGTH[terms.lengths[ids]]

    order = np.flatnonzero((np.bincount(codes, minlength=len(pairs)) > 1) & (cover > 0.15))
    order = order[np.lexsort((ids[order], -score[order], topic[order]))]
    order = order[np.arange(len(order)) - np.searchsorted(topic[order], topic[order]) < CANDIDATES]
    candidates: list[list[tuple[str, float]]] = [[] for _ in fallbacks]
    for number, term, share in zip(
        topic[order], terms.texts.iloc[ids[order]].tolist(), cover[order], strict=True
    ):
        candidates[number].append((term, share))

    taken: dict[str, str] = {}
    for offered, fallback in zip(candidates, fallbacks, strict=True):
        names = (*_phrases(offered), fallback)
        name = next((name for name in names if name.casefold() not in taken), None)
        copy = 1
        while name is None or name.casefold() in taken:
            copy += 1
            name = f"{fallback} ({copy})"
        taken[name.casefold()] = name[:1].upper() + name[1:]
    return list(taken.values())


def _phrases(candidates: list[tuple[str, float]]) -> list[str]:
    phrases = []
    for term, cover in candidates[:3]:
        stems = _stems(term)
        partner = cover < ENOUGH and next((t for t, _ in candidates if stems.isdisjoint(_stems(t))), None)
        phrases.append(f"{term} & {partner}" if partner and len(stems | _stems(partner)) <= 4 else term)
    return phrases


def _stems(term: str) -> set[str]:
    return {word.removesuffix("s")[:4] for word in term.split()}

"""Queries that ask for the site by name."""

from collections import defaultdict

import numpy as np
import pandas as pd

from engine.planning.places import words_of
from engine.projects.view import View

SHORTEST_NAME = 5  # letters; shorter openings of a domain are too often ordinary words


def brand_rows(view: View, site: str | None, best_positions: pd.Series) -> np.ndarray:
    """By row: holds one of the analyst's brand terms, or the site's name or its first word."""
    brand = view.brand.copy()
    name = "".join(words_of(max((site or "").split(".")[:-1], key=len, default="")))
    if not name:
        return brand
    texts = view.listing.keywords["key"]
    texts = texts[texts.str.replace(r"[ .-]", "", regex=True).str.contains(name[:SHORTEST_NAME], regex=False)]
    spellings: dict[str, set[int]] = defaultdict(set)
    for row, words in zip(texts.index, map(words_of, texts), strict=True):
        for word in words:
            if len(word) >= SHORTEST_NAME and name.startswith(word):
                spellings[word].add(row)
        if name in ("".join(words[a:b]) for b in range(len(words) + 1) for a in range(b)):
            spellings[name].add(row)
    for rows in map(list, spellings.values()):
        # A domain can be made of everyday words. A true brand wins nearly every query that names it.
        if best_positions.reindex(rows).dropna().le(3).mean() > 0.8:
            brand[rows] = True
    return brand

"""What a keyword's search results are about, as one vector."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from engine.clustering.arrays import unit
from engine.clustering.features import Context
from engine.clustering.serp_overlap import TOP
from engine.errors import InputError
from engine.progress import Progress, silent

if TYPE_CHECKING:
    from engine.embedding.embedder import Embedder

# A judgement, not a fit: the title says most about what a page is for.
FIELDS = {"title": 0.5, "snippet": 0.3, "headings": 0.2}


def build_context(serps: pd.DataFrame, embedder: "Embedder", progress: Progress = silent) -> Context:
    """Embed each distinct text once, and average each keyword's, the top results counting most."""
    passages = _passages(serps)
    if passages.empty:
        raise InputError(
            "SERP context needs titles, headings or snippets, and this project's search results have none. "
            "Import a SERP file that has them."
        )
    keywords, rows = pd.factorize(passages["row"], sort=True)
    columns, texts = pd.factorize(passages["text"])
    shares = sparse.csr_array((passages["share"].to_numpy(np.float32), (columns, keywords)))
    sums = np.zeros((len(rows), embedder.dimensions), np.float32)

    def reading(stage: str, done: int = 0, total: int = 0) -> None:
        progress("Embedding search results", done, total)

    # Streamed, since there can be thirty texts to a keyword.
    for chunk in embedder.stream(texts.tolist(), progress=reading):
        part = shares[chunk.rows[chunk.readable]]
        touched = np.unique(part.indices)
        sums[touched] += part[:, touched].T @ chunk.vectors[chunk.readable]
    read = sums.any(axis=1)
    return Context(rows.to_numpy(np.int64)[read], unit(sums[read]))


def _passages(serps: pd.DataFrame) -> pd.DataFrame:
    """Every text of every keyword's top results, with its share."""
    results = serps.sort_values(["row", "position"], kind="stable")
    rank = results.groupby("row").cumcount().to_numpy() + 1
    results, rank = results[rank <= TOP], rank[rank <= TOP]
    discount = 1 / np.log2(rank + 1)  # as in discounted cumulative gain
    passages = pd.concat(
        pd.DataFrame(
            {
                "row": results["row"],
                "text": results[field].astype("str").str.strip(),
                "share": share * discount,
            }
        )
        for field, share in FIELDS.items()
    )
    return passages[passages["text"].str.len() > 0]

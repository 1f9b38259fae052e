"""Average linkage down to one threshold, over a list of pairs that may merge.

Keywords get a whole tree so that the slider can cut it. Pages are few, and need only the one cut.
"""

import numpy as np

from engine.clustering.arrays import distinct_pairs, group_sums, pair_dots


def linked(
    vectors: np.ndarray,
    groups: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    threshold: float,
    largest: int,
) -> np.ndarray:
    """Grow `groups` further. Each is numbered for one of its own rows, and -1 in a pair is ignored."""
    sizes = np.bincount(groups, minlength=len(groups))
    means = group_sums(vectors, groups, len(groups)) / np.maximum(sizes, 1)[:, None].astype(np.float32)
    groups = np.append(groups, -1)
    a, b = distinct_pairs(groups[pairs[0]], groups[pairs[1]])
    similarity = pair_dots(means, a, b)
    # A merged group is no nearer to a third than its nearer part was, so a weak pair is gone for good.
    while (live := (similarity >= threshold) & (sizes[a] + sizes[b] <= largest)).any():
        a, b, similarity = a[live], b[live], similarity[live]
        rank = np.argsort(np.argsort(similarity, kind="stable"))
        best = np.zeros(len(groups), rank.dtype)
        np.maximum.at(best, np.concatenate([a, b]), np.tile(rank, 2))
        mutual = (best[a] == rank) & (best[b] == rank)
        kept, gone = a[mutual], b[mutual]

        sizes[kept] += sizes[gone]
        means[kept] += (means[gone] - means[kept]) * (sizes[gone] / sizes[kept])[:, None]
        becomes = np.append(np.arange(len(sizes)), -1)
        becomes[gone] = kept
        groups = becomes[groups]

        stale = np.isin(becomes[a], kept) | np.isin(becomes[b], kept)
        fresh = distinct_pairs(becomes[a[stale]], becomes[b[stale]])
        a, b = np.concatenate([a[~stale], fresh[0]]), np.concatenate([b[~stale], fresh[1]])
        similarity = np.concatenate([similarity[~stale], pair_dots(means, *fresh)])
    return groups[:-1]

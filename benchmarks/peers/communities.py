"""Groups vectors with sentence-transformers' `community_detection`, once for each threshold.

Arguments: a .npz file of vector sets, the .npz file of labels to write, and the thresholds.
"""

import sys

import numpy as np
import torch
from sentence_transformers import util


def main(source: str, target: str, *thresholds: str) -> None:
    found = {}
    for name, vectors in np.load(source).items():
        found[name] = np.full((len(thresholds), len(vectors)), -1)
        for labels, threshold in zip(found[name], thresholds, strict=True):
            communities = util.community_detection(torch.from_numpy(vectors), float(threshold), 2)
            for number, rows in enumerate(communities):
                labels[rows] = number
    np.savez(target, allow_pickle=False, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])

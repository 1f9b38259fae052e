"""The usual open script: read the file, `encode`, `community_detection`, write the clusters."""

import json
import sys
import time

import pandas as pd
from sentence_transformers import SentenceTransformer, util


def main(source: str, target: str, batch_size: str) -> None:
    table = pd.read_csv(source, keep_default_na=False)
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    started = time.perf_counter()
    vectors = model.encode(table["keyword"].tolist(), batch_size=int(batch_size), convert_to_tensor=True)
    encoded = time.perf_counter()
    # 0.85 is its best single threshold on the labelled keyword sets, and quicker than a lower one.
    communities = util.community_detection(vectors, threshold=0.85, min_community_size=2)
    clustered = time.perf_counter()
    table["cluster"] = pd.Series({row: number for number, rows in enumerate(communities) for row in rows})
    table.to_csv(target, index=False)
    print(json.dumps({"encode": encoded - started, "cluster": clustered - encoded}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Next month's file, a tenth of it new, against a full run on the same file. Both start with a cold cache."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import keygrove
from benchmarks.harness import keyword_rows, print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keywords", type=int, default=100_000)
    count = parser.parse_args().keywords
    rows = keyword_rows(count)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows.sample(frac=0.9, random_state=0).to_csv(folder / "january.csv", index=False)
        rows.to_csv(folder / "february.csv", index=False)

        os.environ["KEYGROVE_HOME"] = str(folder / "monthly")
        before = keygrove.Project.create(folder / "kept", folder / "january.csv").clusters()
        started = time.perf_counter()
        project = keygrove.Project.open(folder / "kept")
        project.add(folder / "february.csv")
        after = project.clusters()
        update = time.perf_counter() - started

        os.environ["KEYGROVE_HOME"] = str(folder / "afresh")
        started = time.perf_counter()
        keygrove.Project.create(folder / "full", folder / "february.csv").clusters()
        full = time.perf_counter() - started

    both = before.dropna(subset="cluster_id").merge(after, on="keyword")
    kept = (both["cluster_id_x"] == both["cluster_id_y"]).fillna(False).mean()
    print_table(
        ["Keywords", "Full run", "`add`", "Share of a full run", "Clustered keywords that keep their id"],
        [(f"{count:,}", f"{full:.1f} s", f"{update:.1f} s", f"{update / full:.0%}", f"{kept:.1%}")],
    )


if __name__ == "__main__":
    main()

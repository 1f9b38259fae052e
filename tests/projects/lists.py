"""A small keyword list whose right clusters are plain to see, and ways to write and read it."""

import pandas as pd

BREAD = {
    "banana bread recipe": 9000,
    "easy banana bread recipe": 4000,
    "best banana bread recipe": 3000,
    "recipe for banana bread": 800,
}
SOCKS = {"mens wool socks": 2000, "wool socks for men": 1500, "best mens wool socks": 300}
LOANS = {"car loan calculator": 5000, "auto loan calculator": 4500, "car loan payment calculator": 700}
LONERS = {"volcano eruption iceland": 60, "how to tune a ukulele": 40}
VOLUMES = BREAD | SOCKS | LOANS | LONERS


def write_list(path, volumes=VOLUMES, **columns):
    pd.DataFrame({"Keyword": list(volumes), "Volume": list(volumes.values()), **columns}).to_csv(
        path, index=False
    )
    return path


def members(sheet):
    """Each cluster's keywords, by its name."""
    return {name: set(part["keyword"]) for name, part in sheet.groupby("cluster")}


def by_keyword(sheet, column):
    return sheet.set_index("keyword")[column]

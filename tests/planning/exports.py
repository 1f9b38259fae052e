"""Small invented exports for one shop, fernway.example, which sells rain barrels and sourdough kit.

Each function returns a file's bytes in its tool's own shape. `python -m tests.planning.exports FOLDER`
writes them all, to try in the dashboard.
"""

import csv
import io
import sys
from pathlib import Path

SITE = "https://www.fernway.example"

# keyword, volume, difficulty, CPC, traffic potential, intents
KEYWORDS = [
    ("rain barrel", 9000, 40, 1.00, 12000, "Commercial"),
    ("rain barrels", 3000, 20, 2.00, 11000, "Commercial"),
    ("rain barrel stand", 1200, 10, 0.60, 900, "Commercial,Transactional"),
    ("rain barrel stands", 300, None, 0.60, 950, "Transactional"),
    ("rain barrel diverter", 1000, 5, 0.70, 800, "Commercial"),
    ("rain barrel diverter kit", 500, 5, 0.80, 800, "Commercial"),
    ("how to install a rain barrel", 700, 12, 0.30, 1500, ""),
    ("how do you install a rain barrel?", 100, 12, None, 1500, ""),
    ("sourdough starter", 8000, 80, 0.20, 30000, "Informational"),
    ("sourdough starters", 400, 80, 0.20, 30000, "Informational"),
    ("sourdough bread recipe", 6000, 70, 0.10, 45000, "Informational"),
    ("recipe for sourdough bread", 1500, 70, 0.10, 45000, "Informational"),
    ("sourdough proofing basket", 800, 15, 0.90, 1100, ""),
    ("best sourdough proofing basket", 600, 15, 1.10, 700, ""),
    ("cheap car insurance", 5000, 90, 25.00, 9000, "Transactional"),
    ("cheapest car insurance", 2000, 90, 27.00, 9000, "Transactional"),
    ("hedgehog house", 4500, 8, 0.40, 3500, ""),
    ("violin rosin", 20, None, None, None, ""),
]

# query, path, clicks, impressions, position
QUERIES = [
    # Two pages take turns: cannibalisation.
    ("rain barrel", "/rain-barrels", 60, 1200, 6.0),
    ("rain barrel", "/blog/rain-barrel-guide", 20, 800, 9.0),
    ("rain barrels", "/rain-barrels", 30, 500, 5.0),
    ("rain barrels", "/blog/rain-barrel-guide", 0, 20, 30.0),
    # Jump links into one page.
    ("how to install a rain barrel", "/blog/install", 90, 600, 2.0),
    ("how to install a rain barrel", "/blog/install#tools", 4, 550, 2.6),
    ("how do you install a rain barrel?", "/blog/install", 9, 60, 2.5),
    # Sitelinks under first place.
    ("sourdough proofing basket", "/baskets", 120, 400, 1.1),
    ("sourdough proofing basket", "/baskets/oval", 6, 380, 2.0),
    # A page for each town.
    ("gutter cleaning near me", "/gutter-cleaning-leeds", 9, 300, 7.0),
    ("gutter cleaning near me", "/gutter-cleaning-york", 8, 280, 8.0),
    ("gutter cleaning near me", "/gutter-cleaning-otley", 7, 260, 7.5),
    # The brand.
    ("fernway", "/", 800, 1000, 1.0),
    ("fernway returns", "/returns", 30, 100, 2.0),
    ("fernway returns", "/help", 10, 90, 3.0),
    # Too few impressions to matter.
    ("rain barrel stand", "/stands", 1, 4, 12.0),
    ("rain barrel stand", "/rain-barrels", 0, 3, 15.0),
    # A page about something else, far down.
    ("rain barrel diverter", "/rain-barrels", 0, 40, 55.0),
    ("rain barrel diverter kit", "/rain-barrels", 0, 30, 61.0),
]

# keyword, volume, position, path
RIVAL = [
    ("rain barrel", 9000, 2, "/barrels"),
    ("sourdough starter", 8000, 4, "/starter"),
    ("sourdough starters", 400, 7, "/starter"),
    ("cheap car insurance", 5000, 64, "/partners"),
]

# search term, added or excluded, campaign, ad group, impressions, clicks, cost, conversions, value
SEARCH_TERMS = [
    ("rain barrel", "Added", "Water", "Barrels", 4000, 200, 200.0, 20, 1600),
    ("rain barrels", "None", "Water", "Barrels", 1500, 60, 70.0, 7, 560),
    ("rain barrels", "None", "Water", "Extras", 500, 20, 30.0, 1, 80),
    ("rain barrel stand", "None", "Water", "Extras", 600, 30, 24.0, 4, 120),
    ("rain barrel stands", "None", "Water", "Extras", 100, 5, 6.0, 0, 0),
    ("free rain barrel", "None", "Water", "Barrels", 900, 45, 50.0, 0, 0),
    ("free rain barrel from council", "None", "Water", "Barrels", 500, 25, 30.0, 0, 0),
    ("rain barrel free delivery", "None", "Water", "Barrels", 80, 4, 5.0, 0.5, 40),
    ("rain barrel factory jobs", "None", "Water", "Barrels", 200, 7, 9.0, 0, 0),
    ("bakery jobs", "None", "Baking", "Baskets", 300, 8, 11.0, 0, 0),
    ("whisky barrel", "Excluded", "Water", "Barrels", 700, 40, 45.0, 0, 0),
    ("sourdough proofing basket", "None", "Baking", "Baskets", 1000, 50, 40.0, 10, 250),
    ("sourdough proofing-basket", "None", "Baking", "Baskets", 40, 2, 2.0, 0, 0),
    ("which sourdough proofing basket?", "None", "Baking", "Baskets", 30, 1, 1.0, 0, 0),
    ("wicker picnic hamper", "None", "Baking", "Baskets", 400, 18, 17.0, 0, 0),
]


def ahrefs():
    """Keywords Explorer."""
    header = ["#", "Keyword", "Volume", "Difficulty", "CPC", "Traffic potential", "Intents"]
    rows = [header, *([number, *row] for number, row in enumerate(KEYWORDS, 1))]
    return _text(rows, delimiter="\t", quoting=csv.QUOTE_ALL).encode("utf-16")


def competitor():
    """Ahrefs Organic keywords for rival.example."""
    rows = [(*row[:3], f"https://rival.example{row[3]}") for row in RIVAL]
    return _text([["Keyword", "Volume", "Current position", "Current URL"], *rows]).encode()


def search_console(queries=QUERIES):
    """By query and page, as the API gives it."""
    rows = [(query, SITE + path, *figures) for query, path, *figures in queries]
    return _text([["query", "page", "clicks", "impressions", "position"], *rows]).encode()


def search_console_next_month():
    """Twice the clicks and a place higher for "rain barrels", a new cluster, and no gutter cleaning."""
    kept = [row for row in QUERIES if row[0] not in ("rain barrels", "gutter cleaning near me")]
    return search_console(
        [
            *kept,
            ("rain barrels", "/rain-barrels", 60, 700, 4.0),
            ("compost bin", "/compost", 12, 300, 11.0),
            ("compost bins", "/compost", 3, 100, 14.0),
        ]
    )


def search_terms(terms=SEARCH_TERMS):
    """Google Ads, with its title lines and footer."""
    header = ["Search term", "Added/Excluded", "Campaign", "Ad group", "Impr.", "Clicks", "Cost"]
    totals = [sum(row[at] for row in terms) for at in range(4, 9)]
    rows = [
        ["Search terms report"],
        ["March 1, 2025 - March 31, 2025"],
        [*header, "Conversions", "Conv. value"],
        *terms,
        ["Total: Search terms", "", "", "", *totals],
    ]
    return _text(rows).encode()


def write_exports(folder):
    """Write every file, and return their paths by the name of the function that made each."""
    paths = {}
    for make in (ahrefs, competitor, search_console, search_console_next_month, search_terms):
        paths[make.__name__] = Path(folder) / f"{make.__name__}.csv"
        paths[make.__name__].write_bytes(make())
    return paths


def _text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


if __name__ == "__main__":
    print(*write_exports(sys.argv[1]).values(), sep="\n")

"""The dashboard's pages. To add one, write its script in pages/ and list it in `PROJECT_PAGES`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Route:
    name: str  # of the script, and in the URL
    title: str
    icon: str

    @property
    def script(self) -> Path:
        return Path(__file__).parent / "pages" / f"{self.name}.py"


START = Route("start", "New project", ":material/add:")
EXPLORE = Route("explore", "Explore", ":material/bubble_chart:")
REVIEW = Route("review", "Review", ":material/checklist:")
PLAN = Route("plan", "Plan", ":material/account_tree:")
EXPORT = Route("export", "Export", ":material/download:")
ENGINE = Route("engine", "Engine", ":material/memory:")

PROJECT_PAGES = (EXPLORE, REVIEW, PLAN, EXPORT, ENGINE)  # in the order of the top bar

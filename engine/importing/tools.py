"""Which tool wrote a table, told from its headers."""

from collections.abc import Mapping

from engine.importing.layout import Layout
from engine.importing.vocabulary import QUERIES, SEARCH_TERMS, squash

KEYGROVE = "Keygrove export"
PLANNER = "Keyword Planner export"
ADS_TERMS = "Google Ads search terms report"
ADS_KEYWORDS = "Google Ads keyword report"
SE_RANKING = "SE Ranking export"
SEMRUSH = "Semrush export"
AHREFS = "Ahrefs export"
TRENDS = "Google Trends export"
LIST = "Plain list"
TABLE = "Keyword table"

_SIGNS = {
    KEYGROVE: "clusterid",
    PLANNER: "avgmonthlysearches competitionindexedvalue topofpagebidlowrange topofpagebidhighrange",
    SE_RANKING: "dynamics searchvol",
    SEMRUSH: "competitivedensity numberofresults keywordintents positiontype seedkeyword trends",
    AHREFS: "parentkeyword trafficpotential globalvolume cps currenturl currentposition topkeyword",
    "Moz export": "organicctr minvolume maxvolume minmonthlyvolume",
    TRENDS: "searchinterest increasepercent",
}


def name_tool(layout: Layout, columns: Mapping[str, int]) -> str:
    names = {squash(header) for header in layout.header_cells}
    keyword = squash(layout.headers[columns["keyword"]])
    if layout.in_blocks:
        return TRENDS
    if len(layout.headers) == 1:
        return LIST
    if any(title.startswith("Keyword Stats") for title in layout.titles):
        return PLANNER
    for tool, signs in _SIGNS.items():
        if names.intersection(signs.split()):
            return tool
    paid = columns.keys() & {"match_type", "ad_group", "campaign", "state"} or names & {
        "impr",
        "keywordstatus",
    }
    if paid or ("cost" in columns and "clicks" in columns):
        if keyword in SEARCH_TERMS or keyword in QUERIES:
            return ADS_TERMS
        if "volume" not in columns or "match_type" in columns:
            return ADS_KEYWORDS
    if "clicks" in columns and "impressions" in columns and "volume" not in columns:
        if keyword in QUERIES or layout.keyword_guessed:
            return "Search Console export"
        return "Bing Webmaster Tools export" if "avgposition" in names else TABLE
    if "keyworddifficulty" in names and any(name.startswith("cpc") for name in names):
        return SEMRUSH
    if any(header.endswith(": URL") for header in layout.headers):
        return AHREFS
    return TABLE

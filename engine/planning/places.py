"""Which of a site's pages are meant for one town or one language, read from their URLs."""

import re
import zoneinfo
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from itertools import pairwise
from urllib.parse import unquote

# A word that follows one of these in several URLs is a place: /plumber-in-otley, /locations/otley.
LOCATIVES = frozenset(["in", "di", "near", "en", "em", "bei"])
DIRECTORIES = frozenset(["location", "locations", "areas", "city", "cities", "branches", "offices", "stores"])

# Large English-speaking cities that name no time zone. A few known places reveal the rest.
CITIES = frozenset(
    "aberdeen birmingham brighton bristol cambridge cardiff coventry edinburgh glasgow leeds leicester "  # noqa: SIM905
    "liverpool manchester newcastle nottingham oxford sheffield southampton york cork galway "
    "atlanta austin baltimore boston brooklyn charlotte cleveland dallas houston jacksonville miami "
    "minneapolis nashville nyc orlando philadelphia pittsburgh portland raleigh sacramento seattle tampa "
    "calgary ottawa wellington bangalore chennai delhi hyderabad mumbai pune".split()
)
# Time zones whose names are also everyday words.
NOT_PLACES = frozenset(["center", "christmas", "easter", "eastern", "central", "general", "wake", "reunion"])
_LOCALE = re.compile(r"(?:en|de|fr|es|it|pt|nl|pl|sv|da|ja|zh|ko|ru|tr|ar|uk|us|au|ca)(?:[-_][a-z]{2})?")


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def page_places(addresses: Iterable[str]) -> dict[str, frozenset[str]]:
    """The places and language that each page names. Give it all of the site's pages: it learns from them."""
    paths = {address: unquote(address).lower().partition("/")[2] for address in addresses}
    words = {address: words_of(re.sub(r"\.[a-z]{3,4}$", "", path)) for address, path in paths.items()}
    places = _learn_places(words.values())
    result = {}
    for address, path in paths.items():
        named = {word for word in words[address] if word in places}
        named.update(*(pair for pair in pairwise(words[address]) if pair in _cities()))
        folders = path.split("/")
        named.update(*(words_of(inner) for outer, inner in pairwise(folders) if outer in DIRECTORIES))
        marks = (folders[0], address.partition(".")[0].lower())
        result[address] = frozenset(named | {f"/{mark}" for mark in marks if _LOCALE.fullmatch(mark)})
    return result


def _learn_places(pages: Collection[list[str]]) -> set[str]:
    """Pages that differ in one word only form a family; if that word is mostly a place, it always is."""
    families: dict[tuple[str, ...], set[str]] = defaultdict(set)
    endings: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for words in pages:
        if len(words) > 2 and words[-2] in LOCATIVES:
            endings[tuple(words[:-1])].add(words[-1])
        if len(words) > 1:
            for at, word in enumerate(words):
                families[(*words[:at], "", *words[at + 1 :])].add(word)
    known = {name[0] for name in _cities() if len(name) == 1}
    known.update(*(ending for ending in endings.values() if len(ending) > 1))
    learnt = set().union(*(family for family in families.values() if 2 * len(family & known) > len(family)))
    # "plumber-prices" may sit among "plumber-leeds" and "plumber-york", but "prices-leeds" gives it away.
    return known | learnt.difference(*(words for words in pages if not known.isdisjoint(words)))


@cache
def _cities() -> frozenset[tuple[str, ...]]:
    regions = ("Africa/", "America/", "Asia/", "Australia/", "Europe/", "Pacific/Auckland")
    zones = {
        zone.rpartition("/")[2].lower() for zone in zoneinfo.available_timezones() if zone.startswith(regions)
    }
    named = (zones | CITIES | {"san diego", "san francisco", "san antonio", "las vegas"}) - NOT_PLACES
    return frozenset(tuple(words_of(name)) for name in named)

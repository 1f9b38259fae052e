"""Notices a list that is not in English, from a sample and without a model."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from engine.embedding.language_words import SPELLINGS, WORDS

_SAMPLE = 2000
_SHARE = 0.15  # of the keywords; a stray foreign query or two is in every large export
_FEWEST_CLUES = 3  # distinct words, so that a list about "el paso" or "café" stays English
_LAST_LATIN = "\u024f"

_SCRIPTS = {
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
    "CJK": "Chinese",
    "HANGUL": "Korean",
    "CYRILLIC": "Russian or another language in Cyrillic",
    "ARABIC": "Arabic or another language in its script",
    "DEVANAGARI": "Hindi or another language in its script",
    "HEBREW": "Hebrew",
    "GREEK": "Greek",
    "THAI": "Thai",
}
_WORD = re.compile(r"[^\W\d_]+")
_ADDRESS = re.compile(r"\S+\.[a-z]{2,}\S*")  # the ".de" and ".com" of a site's name are not words


def not_english(texts: Sequence[str]) -> str | None:
    """A sentence for the analyst, or None for a list that the English models can read."""
    rows = random.Random(0).sample(range(len(texts)), min(len(texts), _SAMPLE))
    sample = [_words(texts[row]) for row in rows]
    sample = [words for words in sample if words]
    language = _by_script(sample) or _by_words(sample)
    if not language:
        return None
    return f"Many of these keywords seem to be in {language}, which the English models group poorly."


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_ADDRESS.sub(" ", unicodedata.normalize("NFKC", text[:200]).lower())))


def _enough(sample: list[frozenset[str]]) -> float:
    """How many keywords must be foreign. One is never enough, unless it is the whole list."""
    return max(_SHARE * len(sample), 2 if len(sample) > 1 else 1)


def _by_script(sample: list[frozenset[str]]) -> str | None:
    scripts: Counter[str] = Counter()
    foreign = 0
    for words in sample:
        # A lone letter is more often a symbol, as in "10 μf".
        letters = [letter for word in words for letter in word if letter > _LAST_LATIN]
        names = {re.split("[ -]", unicodedata.name(letter, ""))[0] for letter in letters} - {"LATIN"}
        if names and (len(letters) > 1 or "CJK" in names):
            foreign += 1
            scripts.update({_SCRIPTS.get(name, "another language") for name in names})
    if foreign < _enough(sample):
        return None
    # Japanese is written largely in Chinese characters, but Chinese has no kana.
    return "Japanese" if scripts["Japanese"] > 0.1 * foreign else scripts.most_common(1)[0][0]


def _by_words(sample: list[frozenset[str]]) -> str | None:
    # "Chile con carne recipe" is English, so a keyword with any English clue gives no other.
    unclear = [words for words in sample if words.isdisjoint(WORDS["English"])]
    uses = Counter(word for words in unclear for word in words)
    needed = _enough(sample)
    scores = {}
    for language, spelling in SPELLINGS.items():
        pattern = re.compile(spelling)
        clues = {word for word in uses if word in WORDS[language] or pattern.search(word)}
        variety = sum(min(uses[word] / needed * _FEWEST_CLUES, 1) for word in clues)
        if variety >= _FEWEST_CLUES and sum(not words.isdisjoint(clues) for words in unclear) >= needed:
            scores[language] = sum(uses[word] for word in clues)
    return max(scores, key=scores.__getitem__, default=None)

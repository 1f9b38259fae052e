"""Keywords as words, with case, punctuation, possessives and English plurals folded away."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

# Thai, kana and Han are written without spaces, so each character stands as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Vowel signs and accents, which \w leaves out, in Latin, Hebrew, Arabic and the Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])"
_SYMBOL = "[$£€¥%\u2190-\u2bff\U0001f000-\U0001faff]"
# "1.5", "c++" and "c#" are single words.
_WORD = re.compile(rf"{_LETTER}+(?:(?<=\d)[.,/]\d{_LETTER}*)*[+#]*|[{_UNSPACED}]|{_SYMBOL}")
_PLAIN = re.compile("[a-z0-9 ]*")  # most keywords, which need only splitting
_APOSTROPHES = re.compile("['’‘`]")

_IRREGULAR = {
    "men": "man",
    "women": "woman",
    "children": "child",
    "feet": "foot",
    "teeth": "tooth",
    "mice": "mouse",
    "knives": "knife",
    "wives": "wife",
    "leaves": "leaf",
    "loaves": "loaf",
    "scarves": "scarf",
    "shelves": "shelf",
}
_NOT_PLURALS = frozenset({"news", "ios", "gas", "has", "was", "its", "yes", "ups", "aids", "does", "https"})
_SILENT_E = ("sse", "use", "xe", "ze", "che", "she", "oe", "ie")


def words(text: str) -> list[str]:
    if _PLAIN.fullmatch(text):
        return text.split()
    folded = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
    return _WORD.findall(_APOSTROPHES.sub("", folded))


@lru_cache(maxsize=2**17)
def stem(word: str) -> str:
    """One form for a word's singular and plural, such as "berri" for "berry" and "berries"."""
    if len(word) < 3 or word in _NOT_PLURALS:
        return word
    if word not in _IRREGULAR and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    word = _IRREGULAR.get(word, word)
    if len(word) > 3 and word.endswith(_SILENT_E):
        return word[:-1]
    return word[:-1] + "i" if len(word) > 2 and word[-1] == "y" and word[-2] not in "aeou" else word


def run_together(parts: Iterable[str]) -> str:
    """Drop the spaces, except between digits: "t shirt" is "tshirt", but "1 5" is not "15"."""
    joined = ""
    for part in parts:
        joined += " " + part if part[0].isdigit() and joined[-1:].isdigit() else part
    return joined


def variants(texts: Iterable[str]) -> np.ndarray:
    """A number for each text, shared by those that differ only in plurals, punctuation and spacing."""
    numbers: dict[str, int] = {}
    keys = (run_together(map(stem, words(text))) or text for text in texts)
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)

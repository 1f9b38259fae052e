"""Finding the analyst's terms, and questions, in keywords."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.importing.keys import keyword_key

# Thai, Lao, Khmer, Japanese and Chinese put no spaces between words, and Korean joins its particles on.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_BOUNDARY = rf"[^\pL\pN\pM]|[{_UNSPACED}]"

_QUESTION_WORDS = (
    "how|what|whats|why|when|where|which|who|whose|can|could|should|would|does|do|did|is|are"
    "|wie|was|warum|wann|wo|wer|welche[rsn]?|comment|pourquoi|quand|où|combien|quel(?:le)?s?"
    "|c[oó]mo|qu[eé]|por qu[eé]|cu[aá]ndo|d[oó]nde|cu[aá]l|cu[aá]nto|perché|hoe|waarom"
    "|apa|bagaimana|kenapa|berapa|как|что|почему|когда|где|сколько"
)
_QUESTION = rf"^(?:{_QUESTION_WORDS})(?:['’]s)? |[?？¿؟]|とは$|なぜ|怎么|什么|如何"


def holding(keys: pd.Series, terms: Iterable[str]) -> np.ndarray:
    """Which keys hold any of the terms as whole words. A `*` in a term stands for the rest of a word."""
    patterns = [_pattern(term) for term in map(keyword_key, terms) if term]
    return _matching(keys, "|".join(patterns)) if patterns else np.zeros(len(keys), bool)


def questions(keys: pd.Series) -> np.ndarray:
    return _matching(keys, _QUESTION)


def _pattern(term: str) -> str:
    def spaced(letter: str) -> bool:
        return letter.isalnum() and not re.match(f"[{_UNSPACED}]", letter)

    parts = term.split("*") if term.strip("*") else [term]
    body = r"\S*".join("".join(rf"\x{{{ord(letter):x}}}" for letter in part) for part in parts)
    before = f"(?:^|{_BOUNDARY})" if spaced(term[0]) else ""
    after = f"(?:$|{_BOUNDARY})" if spaced(term[-1]) else ""
    return before + body + after


def _matching(keys: pd.Series, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(pa.array(keys, pa.large_string()), pattern), dtype=bool)

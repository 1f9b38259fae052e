"""When two spellings are one keyword."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.importing.text_columns import untidy_or_foreign

_GAPS = re.compile(r"[\s\x00-\x1f\x7f]+")
# Zero-width space, direction marks, word joiner, soft hyphen and a stray BOM. Joiners spell Persian, so stay.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u00ad\ufeff]")
# Letters that are already composed, and that Arrow lowers just as Python does: Latin, Cyrillic and CJK.
_PLAIN_LETTER = "[!-~¡-¬®-¿‐-‧€™À-įı-ſЀ-џぁ-ゖァ-ー一-鿿가-힣]"
_PLAIN = f"^(?:{_PLAIN_LETTER}+(?: {_PLAIN_LETTER}+)*)?$"


def tidy(text: str) -> str:
    """The spelling that is shown: trimmed, with each run of whitespace made one space."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    return _GAPS.sub(" ", text.replace("\ufeff", "")).strip()


def keyword_key(text: str) -> str:
    """A keyword's identity: whitespace, case and Unicode form folded. Accents and punctuation count."""
    visible = text if text.isprintable() else _INVISIBLE.sub("", text)
    # Not casefold, which would make "maße" (measurements) and "masse" (mass) one keyword.
    return unicodedata.normalize("NFC", tidy(visible).lower().replace("ς", "σ"))


def places_in(known: pd.Series, texts: pd.Series) -> np.ndarray:
    """Where each text first comes in `known`, or -1. pandas' lookups make a Python object of every one."""
    if not len(texts):
        return np.zeros(0, np.int64)
    wanted, among = (pa.array(each, pa.large_string()) for each in (texts, known))
    return np.array(pc.index_in(wanted, among).fill_null(-1), np.int64)


def spellings_and_keys(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """`tidy` and `keyword_key` of a whole column; only unusual cells pass through Python."""
    unusual = pa.array(untidy_or_foreign(texts))
    some = texts.filter(unusual)
    if not len(some):
        return texts, pc.ascii_lower(texts)
    odd = pc.invert(pc.match_substring_regex(some, _PLAIN))
    distinct = some.filter(odd).dictionary_encode()
    originals = distinct.dictionary.to_pylist()

    def patched(column: pa.Array, change: Callable[[str], str]) -> pa.Array:
        changed = pa.array([change(text) for text in originals], texts.type)
        return pc.replace_with_mask(column, odd, changed.take(distinct.indices))

    def spliced(column: pa.Array, changed: pa.Array) -> pa.Array:
        same = changed.equals(column.filter(unusual))
        return column if same else pc.replace_with_mask(column, unusual, changed)

    keys = patched(pc.utf8_lower(some), keyword_key)
    return spliced(texts, patched(some, tidy)), spliced(pc.ascii_lower(texts), keys)

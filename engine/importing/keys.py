"""When two spellings are one keyword."""

import re
import unicodedata
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

_GAPS = re.compile(r"[\s\x00-\x1f\x7f]+")
# Zero-width space, direction marks, word joiner, soft hyphen and a stray BOM. Joiners spell Persian, so stay.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u00ad\ufeff]")
_TIDY_ASCII = r"^(?:[!-~]+(?: [!-~]+)*)?$"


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


def spellings_and_keys(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """`tidy` and `keyword_key` of a whole column; only unusual cells pass through Python."""
    unusual = pc.invert(pc.match_substring_regex(texts, _TIDY_ASCII))
    keys = pc.ascii_lower(texts)
    if not pc.any(unusual).as_py():
        return texts, keys
    distinct = texts.filter(unusual).dictionary_encode()
    originals = distinct.dictionary.to_pylist()

    def patched(column: pa.Array, change: Callable[[str], str]) -> pa.Array:
        changed = pa.array([change(text) for text in originals], texts.type)
        return pc.replace_with_mask(column, unusual, changed.take(distinct.indices))

    return patched(texts, tidy), patched(keys, keyword_key)

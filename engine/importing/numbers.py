"""Numbers as tools, locales and people write them. Unreadable text is unknown, never zero."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.importing.workbook_worker import EXACT

_MULTIPLES = {
    **dict.fromkeys(("k", "tsd", "mil", "тыс", "tys", "tis", "千", "천"), 1e3),
    **dict.fromkeys(("万", "萬", "만"), 1e4),
    **dict.fromkeys(("m", "mio", "mln", "mn", "mi", "mill", "млн"), 1e6),
    **dict.fromkeys(("b", "bn", "mrd"), 1e9),
}
_CURRENCY = re.compile(
    r"(?:\b[A-Z]{1,2})?\$|[€£¥₹₽₩₺₪₫₴฿円元]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|BRL|MXN|PLN|CZK"
    r"|HUF|SEK|NOK|DKK|RUB|TRY|ZAR|AED|IDR|SGD|kr|zł|Kč|Ft|Rp|Rs|lei|руб)(?![A-Za-z])\.?"
)
_AMOUNT = r"(\d[\d., ']*?|[.,]\d+)(e[+-]?\d{1,3})? ?(%s)?\.?" % "|".join(_MULTIPLES)  # noqa: UP031
_NUMBER = re.compile(rf"([-+<>≤≥~≈]?)=? ?{_AMOUNT}(?: ?(?:[-–—~〜]|to|bis|à|a) ?{_AMOUNT})? ?[%+]?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3}(?=\1))*[.,]\d{3}")  # Indian lakhs have groups of two
_UNKNOWN = re.compile(r"[-–—?\s]*|n/?a|n\.a\.|nan|null|none|no data|unknown|#n/a|lost|k\.a\.", re.IGNORECASE)

_PLAIN = r"^-?\d{1,15}(?:\.\d{1,2}|\.\d{4,})?$|^-?0\.\d+$"  # means the same in every locale that writes it
_DECIMAL_MARK = r"^[^\d.,]*(?:\d[\d '{other}]*)?{mark}(?:\d{{1,2}}|\d{{4,}})(?:[^\d.,A-Za-z][^\d]*)?$"
_SAMPLE = 2_000


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # float64
    unreadable: np.ndarray  # rows whose text is neither a number nor a way of saying "unknown"


def decimal_mark(columns: Iterable[pa.Array]) -> str | None:
    """The decimal mark that these columns give away, if any does."""
    votes = {".": 0, ",": 0}
    for column in columns:
        for mark, other in (".,", ",."):
            certain = _DECIMAL_MARK.format(mark=f"[{mark}]", other=other)
            certain += rf"|^\D*0[{mark}]\d|\d[{other}]\d{{3}}[{mark}]\d|\d[{other}]\d{{3}}[{other}]\d{{3}}"
            votes[mark] += pc.sum(pc.match_substring_regex(column[:_SAMPLE], certain)).as_py() or 0
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def read_numbers(cells: pa.Array, whole: bool = False, file_mark: str | None = None) -> Numbers:
    """In a `whole` column 1.300 and 1,300 are both 1300; elsewhere the column decides, then the file."""
    coded = cells.dictionary_encode()
    distinct, codes = coded.dictionary, coded.indices.to_numpy()
    plain = pc.match_substring_regex(distinct, _PLAIN).to_numpy(zero_copy_only=False)
    values = np.full(len(distinct), np.nan)
    values[plain] = distinct.filter(plain).cast(pa.float64()).to_numpy()
    unreadable = np.zeros(len(distinct), bool)
    others = np.flatnonzero(~plain)
    mark = None if whole else decimal_mark([distinct]) or file_mark or "."
    if mark == ".":  # spares Python a column of three-decimal rates
        ambiguous = pc.match_substring_regex(distinct.take(others), r"^-?\d+\.\d{3}$").to_numpy(
            zero_copy_only=False
        )
        values[others[ambiguous]] = distinct.take(others[ambiguous]).cast(pa.float64()).to_numpy()
        others = others[~ambiguous]
    for index, text in zip(others.tolist(), distinct.take(others).to_pylist(), strict=True):
        values[index] = value = read_number(text, mark)
        unreadable[index] = math.isnan(value) and not means_unknown(text)
    return Numbers(values.take(codes), np.flatnonzero(unreadable[codes]) if unreadable.any() else others[:0])


def means_unknown(text: str) -> bool:
    return bool(_UNKNOWN.fullmatch(text.strip()))


def read_number(text: str, mark: str | None = ".") -> float:
    """A range is its lower bound. `mark` settles only what could be either thousands or decimals."""
    if len(text) > 60:
        return math.nan
    if text.endswith(EXACT):
        text, mark = text.removesuffix(EXACT), "."
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'").replace("\u200b", "")
    text = " ".join(_CURRENCY.sub("", text).strip(" '=\"\t\n").lower().split())
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    if not (found := _NUMBER.fullmatch(text)):
        return math.nan
    sign, digits, exponent, multiple = found.groups()[:4]
    if sign and sign in "<≤":
        return 0.0
    if exponent or multiple:  # 1.250K is 1250
        mark = "," if exponent and "," in digits else "."
    value = _digits(digits.strip(), mark, exponent or "") * _MULTIPLES.get(multiple, 1)
    value = round(value, 6) if multiple else value
    return (-value if sign == "-" else value) if math.isfinite(value) else math.nan


def _digits(digits: str, mark: str | None, exponent: str) -> float:
    if " " in digits or "'" in digits:
        if not re.fullmatch(r"\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?", digits):
            return math.nan
        digits = re.sub("[ ']", "", digits)
    marks = re.findall("[.,]", digits)
    if len(set(marks)) == 2:
        grouped, _, fraction = digits.rpartition(marks[-1])
        if not _GROUPED.fullmatch(grouped) or marks.count(marks[-1]) > 1:
            return math.nan
        digits = f"{grouped.replace(marks[0], '')}.{fraction}"
    elif _GROUPED.fullmatch(digits) and (len(marks) > 1 or marks[0] != mark):
        digits = digits.replace(marks[0], "")
    try:
        return float(digits.replace(",", ".") + exponent)
    except ValueError:  # such as 01.05.2025, a decimal that Excel took for a date
        return math.nan

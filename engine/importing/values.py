"""Cells as typed columns: metrics, intents, and the columns that are only carried along."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.importing.delimited import Grid
from engine.importing.keys import tidy
from engine.importing.numbers import decimal_mark, means_unknown, read_numbers
from engine.importing.report import counted
from engine.importing.table import METRICS
from engine.importing.workbook_worker import EXACT

_WHOLE = ("volume", "clicks", "impressions", "traffic_potential")
_INTENTS = ("Commercial", "Informational", "Navigational", "Transactional")  # in the order of Semrush's codes
_INTENT_CODES = {code: name for number, name in enumerate(_INTENTS) for code in (str(number), name[0])}
_TRUE = r"(?i)^\s*(?:true|1|yes|x|wahr|vrai|verdadero|vero|waar|prawda|pravda|igaz|истина)\s*$"
# Numbers that lose nothing by conversion: no leading zeros as in codes, and no more digits than Excel keeps.
_CARRIED_NUMBER = (
    rf"^(?:-?(?:0|[1-9]\d{{0,14}})(?:[.,]\d+)?|-?[1-9]\d?\d?(?:[.,]\d{{3}})+(?:[.,]\d+)?|\s*-*){EXACT}?$"
)


@dataclass(frozen=True)
class Values:
    fields: dict[str, np.ndarray | pd.Series]
    mark: str | None  # the file's decimal mark
    notes: tuple[str, ...]


def read_fields(grid: Grid, headers: Sequence[str], columns: Mapping[str, int]) -> Values:
    mark = _file_mark(grid, columns)
    fields: dict[str, np.ndarray | pd.Series] = {}
    notes = []
    for name, index in columns.items():
        cells = grid.columns[index]
        if name in METRICS:
            numbers = read_numbers(cells, name in _WHOLE, mark)
            fields[name] = known_only(name, numbers.values)
            if len(numbers.unreadable):
                first = int(numbers.unreadable[0])
                notes.append(
                    f"{headers[index]} is not a number in {counted(len(numbers.unreadable), 'row')}, such as "
                    f'"{tidy(cells[first].as_py())[:30]}" on line {grid.lines[first]:,}; it is left unknown.'
                )
        elif name != "keyword":
            fields[name] = (
                _intents(cells) if name == "intent" else texts(cells, dashes=name != "parent_topic")
            )
    if "intent" not in fields and (flagged := _flagged_intents(grid, headers)) is not None:
        fields["intent"] = flagged
    return Values(fields, mark, tuple(notes))


def known_only(name: str, values: np.ndarray) -> np.ndarray:
    """Tools write -1 for no data, and position 0 for not ranked."""
    values[values <= 0 if name == "position" else values < 0] = np.nan
    return values


def texts(cells: pa.Array, dashes: bool = True) -> pd.Series:
    """Trimmed, and unknown where blank or only a dash."""
    trimmed = pc.utf8_trim(cells, f" \t\n\xa0{EXACT}")
    missing = pc.is_in(trimmed, pa.array(["", "-", "--"] if dashes else [""], cells.type))
    if pc.any(missing).as_py():
        trimmed = pc.if_else(missing, pa.scalar(None, cells.type), trimmed)
    return as_series(trimmed)


def as_series(cells: pa.Array) -> pd.Series:
    return pd.Series(cells, dtype="str", copy=False)


def carried(cells: pa.Array, mark: str | None) -> np.ndarray | pd.Series:
    """Numbers if every cell is one, so that the column sorts in a spreadsheet; otherwise its text."""
    if _all_numbers(cells[:200]):
        coded = cells.dictionary_encode()
        if _all_numbers(coded.dictionary):
            numbers = read_numbers(coded, file_mark=mark)
            if not len(numbers.unreadable) and not np.isnan(numbers.values).all():
                return numbers.values
    return texts(cells, dashes=False)


def _all_numbers(cells: pa.Array) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, _CARRIED_NUMBER)).as_py())


def _file_mark(grid: Grid, columns: Mapping[str, int]) -> str | None:
    if mark := decimal_mark(grid.columns[index] for name, index in columns.items() if name in METRICS):
        return mark
    for name in columns.keys() & _WHOLE:
        if pc.any(pc.match_substring_regex(grid.columns[columns[name]][:2000], r"^\d{1,3}\.\d{3}$")).as_py():
            return ","  # a dot between thousands
    return decimal_mark(
        cells[:200] for index, cells in enumerate(grid.columns[:50]) if index != columns["keyword"]
    )


def _intents(cells: pa.Array) -> pd.Series:
    def spelt_out(text: str) -> str | None:
        parts = re.findall(r"[^\s,;.|\[\]]+", text.upper())
        if parts and all(part in _INTENT_CODES for part in parts):
            return ", ".join(dict.fromkeys(_INTENT_CODES[part] for part in parts))
        return None if means_unknown(text) else tidy(text)

    coded = cells.dictionary_encode()
    return as_series(pa.array(map(spelt_out, coded.dictionary.to_pylist()), cells.type).take(coded.indices))


def _flagged_intents(grid: Grid, headers: Sequence[str]) -> pd.Series | None:
    """Ahrefs gives each intent a true-or-false column."""
    names = [header.lower().removeprefix("is_").capitalize() for header in headers]
    flags = [(name, cells) for name, cells in zip(names, grid.columns, strict=True) if name in _INTENTS][:4]
    if not flags:
        return None
    mixes = np.zeros(len(grid.lines), np.int64)
    for bit, (_, cells) in enumerate(flags):
        mixes += pc.match_substring_regex(cells, _TRUE).to_numpy(zero_copy_only=False) * 2**bit
    labels = [
        ", ".join(name for bit, (name, _) in enumerate(flags) if mix >> bit & 1) or None
        for mix in range(2 ** len(flags))
    ]
    return as_series(pa.array(labels, pa.large_string()).take(mixes))

"""A CSV that Excel opens as UTF-8 and cannot run."""

import codecs

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.exporting.cells import CHUNK_ROWS, Target, as_bytes, joined, opened, typed_parts
from engine.exporting.formulas import guard


def write_csv(frame: pd.DataFrame, target: Target) -> None:
    header = pd.DataFrame([[str(name) for name in frame.columns]], dtype="str")
    with opened(target) as file:
        file.write(codecs.BOM_UTF8)
        file.write(_lines(header))
        for start in range(0, len(frame), CHUNK_ROWS):
            file.write(_lines(frame.iloc[start : start + CHUNK_ROWS]))


def _lines(frame: pd.DataFrame) -> pa.Buffer:
    columns = [_cells(column) for _, column in frame.items()] or [pa.array([""] * len(frame))]
    return as_bytes(joined(pc.binary_join_element_wise(*columns, ","), "\r\n"))


def _cells(column: pd.Series) -> pa.Array:
    parts = [_quoted(guard(cells)) if kind == "text" else cells for kind, cells in typed_parts(column)]
    return pc.coalesce(*parts, "")


def _quoted(texts: pa.Array) -> pa.Array:
    # Semicolons and tabs too: they are the list separator of many locales.
    needs_quotes = pc.match_substring_regex(texts, r'[",;\t\r\n]')
    return pc.if_else(needs_quotes, joined('"', pc.replace_substring(texts, '"', '""'), '"'), texts)

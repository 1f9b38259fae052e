"""One table as text: a CSV file, a sheet, a member of a zip. Every format is brought to this form."""

import io
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engine.exporting.cells import typed_parts
from engine.importing.workbook_worker import EXACT


@dataclass(frozen=True)
class Page:
    name: str | None  # of the sheet or member
    text: bytes  # UTF-8 with "\n" line ends
    encoding: str | None = None
    encoding_guessed: bool = False
    separator: bytes | None = None  # known when we wrote the text ourselves; lines then count as rows
    in_workbook: bool = False
    hidden: bool = False
    tool: str | None = None
    notes: tuple[str, ...] = ()


def frame_page(frame: pd.DataFrame, tool: str) -> Page:
    columns = []
    for _, column in frame.items():
        parts = [
            pc.replace_substring_regex(cells, r"(\.\d{3})$", rf"\1{EXACT}") if kind == "number" else cells
            for kind, cells in typed_parts(column)
        ]
        columns.append(pc.coalesce(*parts, ""))
    # A frame made from a bare list has numbers for headers.
    names = ["Keyword"] if list(frame.columns) == [0] else [str(name) for name in frame.columns]
    text = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names=names), text)
    return Page(None, text.getvalue().replace(b"\r", b" "), separator=b",", tool=tool)

"""Imported files as the project keeps them: one folder of Parquet tables each, written once."""

import re
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pyarrow as pa

from engine.atomic import replacing
from engine.errors import InputError
from engine.importing.table import KeywordFile, KeywordTable

_TABLES = tuple(each.name for each in fields(KeywordTable))


def table_paths(project: Path, digest: str) -> dict[str, Path]:
    # The digest comes from the database, which may have come from anyone.
    if not re.fullmatch(r"[0-9a-f]+", digest):
        raise InputError(f"The project in {project} is damaged: its list of files is unreadable.")
    return {table: project / "files" / digest / f"{table}.parquet" for table in _TABLES}


def save_file(project: Path, file: KeywordFile) -> None:
    for table, path in table_paths(project, file.digest).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            getattr(file.table, table).to_parquet(scratch, index=False, compression="zstd")


def load_table(project: Path, digest: str) -> KeywordTable:
    paths = table_paths(project, digest)
    try:
        return KeywordTable(**{table: pd.read_parquet(path) for table, path in paths.items()})
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"The project in {project} is damaged: files/{digest} is missing or unreadable. "
            "Open a backup or a downloaded copy of it."
        ) from error

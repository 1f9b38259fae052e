"""Files on their way into a project. The bytes are kept, so that a file can be read again another way."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from engine.embedding.language import not_english
from engine.errors import InputError
from engine.folders import ASSETS
from engine.importing.reading import NoKeywords, ReadOptions, read_bytes, read_text
from engine.importing.report import Report
from engine.importing.table import KeywordFile

_SAMPLE = ASSETS / "sample" / "keywords.csv"

_LANGUAGE_SAMPLE = 2000  # keywords from each file; plenty to tell a language by


@dataclass(frozen=True)
class Upload:
    """Has a `file` if it could be read, and otherwise the `problem`."""

    name: str
    data: bytes | str = field(repr=False)  # text is a pasted list
    options: ReadOptions = field(default_factory=ReadOptions)
    file: KeywordFile | None = None
    problem: str | None = None
    report: Report | None = None  # the sheets and headers on offer, kept when a reading fails
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def read(self, options: ReadOptions) -> "Upload":
        try:
            if isinstance(self.data, bytes):
                file = read_bytes(self.name, self.data, options)
            else:
                file = read_text(self.data, self.name, options)
        except InputError as error:
            report = self.report
            if isinstance(error, NoKeywords) and (error.headers or error.sheets):
                seen = report or Report("")
                report = replace(seen, headers=error.headers, sheets=error.sheets or seen.sheets)
            return replace(self, options=options, file=None, problem=str(error), report=report)
        return replace(self, options=options, file=file, problem=None, report=file.report)


def read_upload(name: str, data: bytes | str) -> Upload:
    return Upload(name, data).read(ReadOptions())


def sample_upload() -> Upload:
    columns = {"volume": "Volume", "difficulty": "Difficulty", "cpc": "CPC"}
    options = ReadOptions(columns={name: f"{header} (illustrative)" for name, header in columns.items()})
    return Upload("Sample with illustrative figures", _SAMPLE.read_bytes()).read(options)


def readable(uploads: Sequence[Upload]) -> list[KeywordFile]:
    return [upload.file for upload in uploads if upload.file]


def other_language(uploads: Sequence[Upload]) -> str | None:
    """A sentence for the analyst if the keywords, taken together, are not English."""
    columns = [file.table.keywords["keyword"] for file in readable(uploads)]
    step = max(sum(map(len, columns)) // _LANGUAGE_SAMPLE, 1)
    texts = [text for column in columns for text in column[::step]]
    return not_english(texts) if texts else None

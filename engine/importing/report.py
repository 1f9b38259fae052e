"""What the importer recognised, in the analyst's words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

LISTED_SKIPS = 1000  # more than anyone reads; the rest are only counted
_PRINTED_SKIPS = 20


class Skipped(NamedTuple):
    line: int  # as a text editor or spreadsheet numbers it
    reason: str
    text: str = ""  # the start of the row


@dataclass(frozen=True)
class Report:
    tool: str  # "Ahrefs export", "Plain list"
    keywords: int = 0
    encoding: str | None = None  # "UTF-16"; None for workbooks
    encoding_guessed: bool = False
    sheet: str | None = None  # the sheet, or member of a zip, that was read
    sheets: tuple[str, ...] = ()  # what `ReadOptions.sheet` may be
    headers: tuple[str, ...] = ()  # unique; "Column 2" where the file gives no name
    has_header: bool = True
    columns: Mapping[str, str] = field(default_factory=dict)  # field -> header
    keyword_guessed: bool = False  # ask the user before starting
    repeats: int = 0
    skipped: tuple[Skipped, ...] = ()  # the first LISTED_SKIPS
    skipped_count: int = 0
    serp_results: int = 0
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        source = [self.tool]
        if self.encoding:
            source.append(self.encoding + (" (a guess)" if self.encoding_guessed else ""))
        counts = [counted(self.keywords, "keyword")]
        if self.serp_results:
            counts.append(counted(self.serp_results, "search result"))
        if self.repeats:
            counts.append(f"{counted(self.repeats, 'repeat')} merged")
        if self.skipped_count:
            counts.append(f"{counted(self.skipped_count, 'row')} skipped")
        return f"{', '.join(source)}: {', '.join(counts)}"

    def lines(self) -> list[str]:
        lines = [self.summary()]
        if self.sheet:
            others = ", ".join(name for name in self.sheets if name != self.sheet)
            lines.append(f"Sheet: {self.sheet}" + (f" (also: {others})" if others else ""))
        lines.append("Columns:")
        for name, header in self.columns.items():
            guess = " (a guess)" if name == "keyword" and self.keyword_guessed else ""
            lines.append(f"  {name}: {header}{guess}")
        if others := ", ".join(header for header in self.headers if header not in self.columns.values()):
            lines.append(f"Other columns: {others}")
        if self.skipped:
            lines.append("Skipped:")
            for line, reason, text in self.skipped[:_PRINTED_SKIPS]:
                lines.append(f"  line {line}: {reason}" + (f" ({text})" if text else ""))
            if self.skipped_count > _PRINTED_SKIPS:
                lines.append(f"  and {self.skipped_count - _PRINTED_SKIPS:,} more")
        return lines + [f"Note: {note}" for note in self.notes]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

"""A process that turns the workbook on its input into CSV, sheet by sheet.

The workbook library lays a sheet out as a full grid, so two cells in opposite corners, or a damaged
size, make it ask for more memory than there is and abort. Here that ends only this process. The file
is run as a script and imports nothing of ours, so that it starts quickly.
"""

import csv
import datetime
import io
import json
import sys
from contextlib import suppress

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

# Follows a typed number such as 1.125, which as text could also mean 1,125. It is never displayed.
EXACT = "\ufeff"
LOCKED, DAMAGED, TOO_LARGE = 3, 4, 5  # exit codes


def _text(value: object) -> str:
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
        return text + EXACT if text[-4:-3] == "." else text
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return str(value)


def _convert(most_cells: int) -> int:
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for index, about in enumerate(book.sheets_metadata):
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_index(index)
        if sheet.end is None:
            continue
        most_cells -= (sheet.end[0] + 1) * sheet.width
        if most_cells < 0:
            return TOO_LARGE
        lines = io.StringIO()
        rows = ([cell if type(cell) is str else _text(cell) for cell in row] for row in sheet.iter_rows())
        if sheet.width == 1:
            lines.writelines(" ".join(row[0].splitlines()) + "\n" for row in rows)
        else:
            csv.writer(lines, lineterminator="\r\n").writerows(row if any(row) else () for row in rows)
        text = lines.getvalue().encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        hidden = about.visible != SheetVisibleEnum.Visible
        sys.stdout.buffer.write(json.dumps([about.name, hidden, sheet.width, len(text)]).encode() + b"\n")
        sys.stdout.buffer.write(text)
    return 0


def _main(memory: int, most_cells: int) -> int:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # a lower cap is already in force
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        return _convert(most_cells)
    except PasswordError:
        return LOCKED
    except MemoryError:
        return TOO_LARGE
    except BaseException as error:  # the library's panics are not Exceptions
        return TOO_LARGE if "limit exceeded" in str(error).lower() else DAMAGED


if __name__ == "__main__":
    sys.exit(_main(int(sys.argv[1]), int(sys.argv[2])))

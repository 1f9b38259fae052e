"""Text in any encoding, as UTF-8 with plain line ends."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from engine.errors import InputError
from engine.importing.code_pages import guess_code_page

# For a menu: label -> what it is used for. Any other name that Python knows works too.
ENCODINGS = {
    "UTF-8": "Most exports",
    "UTF-16": "Ahrefs, Keyword Planner",
    "Windows-1252": "Western European",
    "Windows-1250": "Central European",
    "Windows-1251": "Cyrillic",
    "Windows-1253": "Greek",
    "Windows-1254": "Turkish",
    "Windows-1255": "Hebrew",
    "Windows-1256": "Arabic",
    "Windows-1257": "Baltic",
    "Windows-1258": "Vietnamese",
    "Shift-JIS": "Japanese",
    "EUC-JP": "Japanese",
    "GB18030": "Simplified Chinese",
    "Big5": "Traditional Chinese",
    "EUC-KR": "Korean",
    "CP874": "Thai",
    "KOI8-R": "Russian",
    "ISO-8859-2": "Central European",
    "Mac-Roman": "Excel for Mac",
    "CP850": "MS-DOS Western European",
    "CP852": "MS-DOS Central European",
    "CP866": "MS-DOS Cyrillic",
}
_WINDOWS_FORMS = {"shift_jis": "cp932", "big5": "cp950", "euc_kr": "cp949"}  # supersets, which Excel writes
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_PROBE = 4096
_CHUNK = 2**17  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Decoded:
    text: bytes
    encoding: str
    guessed: bool = False
    notes: tuple[str, ...] = ()


def decode(name: str, data: bytes, encoding: str | None = None) -> Decoded:
    codec = _chosen(name, encoding) if encoding else None
    if codec in (None, "utf-16"):
        codec = _wide(data) or (codec and "utf-16-le")
    notes: tuple[str, ...] = ()
    guessed = False
    if codec in (None, "utf-8") and _is_utf8(data):
        text, codec = data, "utf-8"
    elif codec:
        text, notes = _transcode(name, data, codec)
    else:
        _refuse_binary(name, data)
        text, codec, notes = _legacy(name, data.removeprefix(codecs.BOM_UTF8))
        guessed = True
    text = text.removeprefix(codecs.BOM_UTF8).rstrip(b"\x00\x1a")  # padding, and the DOS end-of-file mark
    _refuse_binary(name, text)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return Decoded(text, _label(codec), guessed, notes)


def _chosen(name: str, encoding: str) -> str:
    try:
        b"    ".decode(encoding, "replace")
        codec = codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{name} cannot be read as {encoding!r}, which is not an encoding. Try one such as Windows-1250."
        ) from error
    return _WINDOWS_FORMS.get(codec, codec)


def _label(codec: str) -> str:
    if codec.startswith("utf-"):
        return codec.upper().removesuffix("-LE").removesuffix("-BE").removesuffix("-SIG")
    wanted = codecs.lookup(codec).name
    return next((label for label in ENCODINGS if _chosen("", label) == wanted), codec.upper())


def _wide(data: bytes) -> str | None:
    for mark, codec in _BOMS:
        if data.startswith(mark):
            return codec
    # Without a BOM, the zero bytes of separators and line ends still fall on one side.
    even, odd = data[:_PROBE:2].count(0), data[1:_PROBE:2].count(0)
    if max(even, odd) > max(4 * min(even, odd), min(len(data), _PROBE) // 40, 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_utf8(data: bytes) -> bool:
    offsets = pa.array([0, len(data)], pa.int64()).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _transcode(name: str, data: bytes, codec: str) -> tuple[bytes, tuple[str, ...]]:
    pieces, lost = [], 0
    chunks = (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))
    try:
        for piece in codecs.iterdecode(chunks, codec, "replace"):
            lost += piece.count("\ufffd")
            pieces.append(piece.encode(errors="replace"))
    except ValueError as error:
        raise InputError(f"{name} cannot be read as {codec}. Choose another encoding.") from error
    notes = (f"{lost:,} characters are not valid {_label(codec)} and show as \ufffd.",) if lost else ()
    return b"".join(pieces), notes


def _legacy(name: str, data: bytes) -> tuple[bytes, str, tuple[str, ...]]:
    """Text that is not UTF-8, or only in part: files get pasted together, and downloads get cut short."""
    lines = data.split(b"\n")
    foreign = [number for number, line in enumerate(lines) if not line.isascii()]
    broken = [number for number in foreign if not _decodes(lines[number])]
    with suppress(UnicodeDecodeError):
        if len(foreign) > 1:
            whole = codecs.getincrementaldecoder("utf-8")().decode(data, final=False)
            return whole.encode(), "utf-8", ("The file ends in the middle of a letter; it may be cut short.",)
    codec = guess_code_page(b"\n".join(lines[number] for number in broken))
    # A few lines of a multi-byte code page are valid UTF-8 by chance.
    if len(broken) > 0.9 * len(foreign):
        text, notes = _transcode(name, data, codec)
        return text, codec, notes
    for number in broken:
        lines[number] = lines[number].decode(codec, "replace").encode()
    note = f"The file mixes UTF-8 with {_label(codec)}, first on line {broken[0] + 1:,}."
    return b"\n".join(lines), codec, (note,)


def _decodes(line: bytes) -> bool:
    try:
        line.decode()
    except UnicodeDecodeError:
        return False
    return True


def _refuse_binary(name: str, data: bytes) -> None:
    start = data[:_PROBE]
    if len(_CONTROLS.findall(start)) > max(2, len(start) // 25):
        raise InputError(f"{name} is not a text file or a workbook. Export the keywords as CSV or xlsx.")

"""Which legacy code page a text is in.

Each candidate is scored by how much of its reading is spelt like some language written in it. General
detectors need more text than a short keyword list has, so one is asked only when no reading fits.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise

_SAMPLE_BYTES = 8_000
_FITS = 0.7  # below this share of plausible letters, no language here explains the text

# A language's accented letters. Those that another code page reuses are tied to where they can stand.
_WESTERN = (
    "[äöüßé]",  # German
    r"[éâêîôçëïœ]|à\b|(?<=o)ù\b|è(?=[bcdfglmnqrtvzs]{1,2}u?e|s\b)|(?<=[ormsdf])û(?=[trlm]|\b)",  # French
    "[áéíóúü]|ñ(?=[aeiouáéíóú])",  # Spanish
    r"[áéíóúâêôç]|à\b|ã(?=[oes]|\b)|(?<=[^\W])õ(?=es)",  # Portuguese
    r"[àèéìòù]\b",  # Italian
    "[åäöé]",  # Swedish, Finnish
    "[åæøé]",  # Danish, Norwegian
    "[ëïéöü]",  # Dutch
    "[àèéíòóúïüç](?![kž])",  # Catalan
)
_CENTRAL = (
    "[áčďéěíňóřšťúůýž]",  # Czech
    "[áäčďéíĺľňóôŕšťúýž]",  # Slovak
    "[áéíóöőúüű]",  # Hungarian
    "[ąćęłńóśźż]",  # Polish
    "[čćđšž]",  # Croatian, Slovene
    "[ăâîşţ]",  # Romanian
)
_SIGNS = re.compile(r"[€£–—…«»„“”‘’°²³×®™©§´\xa0]|(?<!\w)[¿¡½¼]")
# No language above writes "ø" between a consonant and these vowels but Czech, whose "ř" it is.
_MISREAD = re.compile(r"[^\W\d_a-z]{4,}|ø(?=[aeiíáì])|æ\b(?<!\b..æ)|\bè(?=\w)(?!re\b)")

# Alphabet, its commonest letters, and the share of running text that they make up at the least.
_CYRILLIC = ("[а-яёіїєґўђјљњћџ]", "оеаинтсрлк", 0.58)
_GREEK = ("[ά-ώΐ]", "αοετινσςκρηάέίό", 0.62)
_HEBREW = ("[א-ת]", "יוהלרתמאבש", 0.58)
_ARABIC = ("[\u0621-\u06ff]", "اليمونرتبةع", 0.58)
_THAI = ("[\u0e01-\u0e4e]", "านรอกเงมย่้ลวดั", 0.5)


def guess_code_page(data: bytes) -> str:
    sample = _sample(data)
    scores = {}
    for codec, score in _candidates():
        with suppress(UnicodeDecodeError):
            scores[codec] = score(sample.decode(codec))
    best = max(scores, key=lambda codec: round(scores[codec], 2))
    if scores[best] < _FITS and len(sample) > 200:
        from charset_normalizer import from_bytes

        if (found := from_bytes(sample).best()) and not found.encoding.startswith("utf"):
            return found.encoding
    return best


def _candidates() -> Iterator[tuple[str, Callable[[str], float]]]:
    """The commoner code page comes first, and wins a tie."""
    yield "cp1252", partial(_latin, _WESTERN)
    yield "cp1250", partial(_latin, _CENTRAL)
    yield "cp1251", partial(_alphabet, *_CYRILLIC)
    yield "cp932", partial(_ideographs, "cp932", b"\x81\x40", b"\x98\x72")
    yield "cp1254", partial(_latin, ("[çğıöşüâ]",))
    yield "cp1257", partial(_latin, ("[ąčęėįšųūž]", "[āčēģīķļņšūž]", "[õäöüšž]"))
    yield "iso8859-2", partial(_latin, _CENTRAL)
    yield "mac-roman", partial(_latin, _WESTERN)
    yield "cp850", partial(_latin, _WESTERN)
    yield "cp852", partial(_latin, _CENTRAL)
    yield "cp949", partial(_ideographs, "cp949", b"\xb0\xa1", b"\xc8\xfe")
    yield "gb18030", partial(_ideographs, "gb2312", b"\xb0\xa1", b"\xd7\xf9")
    yield "euc-jp", partial(_ideographs, "euc-jp", b"\xa1\xa1", b"\xcf\xd3")
    yield "cp950", partial(_ideographs, "cp950", b"\xa1\x40", b"\xc6\x7e")
    yield "koi8-r", partial(_alphabet, *_CYRILLIC)
    yield "cp866", partial(_alphabet, *_CYRILLIC)
    yield "cp1253", partial(_alphabet, *_GREEK)
    yield "cp1255", partial(_alphabet, *_HEBREW)
    yield "cp1256", partial(_alphabet, *_ARABIC)
    yield "cp874", partial(_alphabet, *_THAI)


def _sample(data: bytes) -> bytes:
    """Distinct cells that are not ASCII. No multi-byte code page has these separators inside a character."""
    cells: dict[bytes, None] = {}
    size = 0
    for start in range(0, len(data), 2**16):
        block = data[start : start + 2**16]
        if block.isascii():
            continue
        pieces = re.split(rb'[\r\n\t,;"]', block)
        for cell in pieces[start > 0 : None if start + 2**16 >= len(data) else -1] or pieces:
            if not cell.isascii() and cell not in cells:
                cells[cell] = None
                size += len(cell)
                if size > _SAMPLE_BYTES:
                    return b"\n".join(cells)
    return b"\n".join(cells)


def _foreign(text: str) -> int:
    return max(len(text) - len(text.encode("ascii", "ignore")), 1)


def _latin(languages: tuple[str, ...], text: str) -> float:
    lower = text.replace("İ", "ı").lower()
    matched = [set(_places(letters, lower)) for letters in languages]
    # A list may mix languages, but one that needs a single language is the likelier reading.
    letters = 0.7 * max(map(len, matched)) + 0.3 * len(set().union(*matched))
    faults = sum(map(len, _MISREAD.findall(lower))) + _capitals_inside(text)
    faults += len(re.findall(r"(?<=\w)[£°²³×®©§«»„“”…](?=[a-z])|(?<=[a-z])[£³§](?!\d)", lower))
    return (letters + len(_SIGNS.findall(text)) - faults) / _foreign(text)


def _places(pattern: str, text: str) -> Iterator[int]:
    return (found.start() for found in re.finditer(pattern, text))


def _capitals_inside(text: str) -> int:
    return sum(a.islower() and b.isupper() and not (a + b).isascii() for a, b in pairwise(text))


def _alphabet(letters: str, commonest: str, usual_share: float, text: str) -> float:
    words = "".join(re.findall(f"(?<![a-z])(?:{letters})++(?![a-z])", text.lower()))
    typical = min(1.0, sum(letter in commonest for letter in words) / max(len(words), 1) / usual_share)
    capitals = sum(letter.isupper() for letter in text if not letter.isascii()) / _foreign(text)
    plausible = len(words) + len(_SIGNS.findall(text)) - _capitals_inside(text)
    return plausible / _foreign(text) * (0.5 + 0.5 * typical) * (1 - 0.1 * capitals)


def _ideographs(codec: str, first: bytes, last: bytes, text: str) -> float:
    """Each standard puts its everyday characters in one range of codes."""
    runs = re.findall(r"[^\x00-\x7f]{2,}|(?<![a-zA-Z])[^\x00-\x7f](?![a-zA-Z])", text)
    codes = (character.encode(codec, "ignore") for character in "".join(runs))
    # Codes that end in an ASCII letter are also what an accented letter and its neighbour look like.
    everyday = sum(
        len(code) == 2 and first <= code <= last and (codec == "cp932" or code[1] > 0xA0 or codec == "cp950")
        for code in codes
    )
    kana = codec == "euc-jp" and bool(re.search("[ぁ-ヶ]", text))
    return everyday / _foreign(text) + 0.02 * kana

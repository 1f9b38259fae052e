"""Hebrew and Arabic for a Pillow that draws left to right only.

Pillow orders and joins letters itself only where FriBiDi is installed, which on Windows and macOS is rare.
This covers a keyword: one line, with no nested directions.
"""

import itertools
import unicodedata
from functools import cache

_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")


def is_right_to_left(text: str) -> bool:
    strong = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return next(strong, "L") != "L"


def visual(text: str) -> str:
    """The letters in the order and the forms in which they are seen, from the left."""
    text = _joined(text)
    base = is_right_to_left(text)
    runs = []
    for backwards, run in itertools.groupby(
        zip(_directions(text, base), text, strict=True), lambda pair: pair[0]
    ):
        letters = "".join(letter for _, letter in run)
        runs.append(letters[::-1].translate(_MIRRORED) if backwards else letters)
    return "".join(reversed(runs) if base else runs)


def _directions(text: str, base: bool) -> list[bool]:
    """True for each letter that runs right to left."""
    kinds = [unicodedata.bidirectional(letter) for letter in text]
    # A digit runs left to right, but pulls the spaces beside it the way of the word before it.
    pulls: list[bool | None] = []
    word = base
    for kind in kinds:
        if kind in ("L", "R", "AL"):
            word = kind != "L"
        pulls.append(word if kind in ("L", "R", "AL", "EN", "AN") else None)
    directions = []
    for place, kind in enumerate(kinds):
        beside = set(kinds[max(0, place - 1) : place] + kinds[place + 1 : place + 2])
        in_number = (kind in ("CS", "ES") and beside <= {"EN", "AN"}) or (kind == "ET" and "EN" in beside)
        before = next((pull for pull in pulls[place::-1] if pull is not None), base)
        after = next((pull for pull in pulls[place:] if pull is not None), base)
        directions.append(
            not in_number and kind not in ("EN", "AN") and (before if before == after else base)
        )
    return directions


def _joined(text: str) -> str:
    forms = _forms()
    letters = [letter for letter in text if unicodedata.bidirectional(letter) != "NSM" or letter < "\u0590"]
    joined = []
    for before, letter, after in zip(["", *letters], letters, [*letters[1:], ""], strict=False):
        behind = (before, "<initial>") in forms and (letter, "<final>") in forms
        ahead = (letter, "<initial>") in forms and (after, "<final>") in forms
        form = ("<medial>" if ahead else "<final>") if behind else "<initial>" if ahead else ""
        joined.append(forms.get((letter, form), letter))
    return "".join(joined)


@cache
def _forms() -> dict[tuple[str, str], str]:
    """Unicode's Arabic presentation forms, by letter and position."""
    forms = {}
    for code in itertools.chain(range(0xFB50, 0xFC00), range(0xFE80, 0xFEF5)):
        match unicodedata.decomposition(chr(code)).split():
            case [position, letter]:
                forms[chr(int(letter, 16)), position] = chr(code)
    return forms

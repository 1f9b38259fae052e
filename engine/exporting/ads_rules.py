"""Which keywords Google Ads accepts."""

import unicodedata

MAX_CHARACTERS = 80
MAX_WORDS = 10
SYMBOLS = frozenset(" #$&_-'+./:")  # Google publishes no full list, so any other counts as rejected


def rejection(keyword: str) -> str | None:
    """Why Google Ads would refuse this keyword, or None."""
    if len(keyword) > MAX_CHARACTERS:
        return f"Has {len(keyword)} characters; Google Ads allows {MAX_CHARACTERS}"
    if (words := len(keyword.split())) > MAX_WORDS:
        return f"Has {words} words; Google Ads allows {MAX_WORDS}"
    if keyword.isascii() and keyword.replace(" ", "").isalnum():
        return None
    if refused := [character for character in dict.fromkeys(keyword) if not _accepted(character)]:
        shown = " ".join(each if each.isprintable() else f"U+{ord(each):04X}" for each in refused)
        return f"Holds “{shown}”, which Google Ads rejects"
    if not any(character.isalnum() for character in keyword):
        return "Has no letter or digit"
    return None


def _accepted(character: str) -> bool:
    kind = unicodedata.category(character)
    # Marks are the vowels of Hindi and Thai; a variation selector is a mark too, but belongs to an emoji.
    return character in SYMBOLS or kind[0] == "L" or (kind in ("Nd", "Mn", "Mc") and character != "\ufe0f")

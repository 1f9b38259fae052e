"""Notices a list that is not in English."""

from collections.abc import Sequence


def not_english(texts: Sequence[str]) -> str | None:
    sample = texts[:: max(1, len(texts) // 2000)]
    foreign = sum(any(c.isalpha() and c > "\u024f" for c in text) for text in sample)
    return "These keywords do not look like English." if foreign > 0.2 * len(sample) else None

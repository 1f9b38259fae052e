"""Text to token ids, as the model was trained to see it."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import tokenizers

# No word piece is this long, so cutting a pasted essay here changes no token that survives truncation.
_CHARACTERS_PER_TOKEN = 100
_SPECIAL_UNKNOWNS = ("[UNK]", "<unk>")


class Tokeniser:
    def __init__(self, path: Path, max_length: int, prefix: str, lower_case: bool) -> None:
        # One thread reads 100,000 keywords while the model embeds 200; a pool would only steal its cores.
        tokenizers.set_max_threads(1)
        source = tokenizers.Tokenizer.from_file(path)
        source.padding = None
        source.truncation = tokenizers.Truncation(max_length)
        self._compiled = source.compile()
        self._prefix = prefix
        self._lower_case = lower_case
        self._longest_text = max_length * _CHARACTERS_PER_TOKEN
        self._unknown = {self._compiled.token_to_id(token) for token in _SPECIAL_UNKNOWNS}
        self._frame = len(self._compiled.encode("").ids) // 2  # special tokens on each side
        self._start = len(self._compiled.encode(prefix.strip()).ids) - self._frame
        self._is_word = cache(self._spells_something)
        self.vocabulary_size: int = self._compiled.get_vocab_size()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        prepared = [self._prefix + text.strip()[: self._longest_text] for text in texts]
        if self._lower_case:
            prepared = [text.lower() for text in prepared]
        try:
            encodings = self._compiled.encode_batch(prepared)
        except (TypeError, ValueError):  # half of a surrogate pair, as a truncated emoji leaves behind
            encodings = self._compiled.encode_batch(
                [text.encode(errors="ignore").decode() for text in prepared]
            )
        return [encoding.ids for encoding in encodings]

    def is_readable(self, ids: Sequence[int]) -> bool:
        """False for a text with no tokens, or with unknown ones and nothing else but punctuation."""
        own = ids[self._start : len(ids) - self._frame]
        if self._unknown.isdisjoint(own):
            return bool(own)
        return any(map(self._is_word, own))

    def _spells_something(self, token: int) -> bool:
        spelling = self._compiled.decode([token])
        return token not in self._unknown and any(unicodedata.category(c)[0] in "LNS" for c in spelling)

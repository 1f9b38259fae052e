"""Vectors of how keywords are spelt, for the product codes and brands that a model blurs."""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from scipy import sparse

from engine.clustering.arrays import unit
from engine.clustering.words import stem, words

WIDTH = 256  # hashing to this width leaves unrelated keywords within about 0.06 of zero
_HASHES = 4  # places for each whole word, so that no single collision makes two codes the same


@dataclass(frozen=True, eq=False)
class Wording:
    usage: sparse.csr_array  # keyword by word, rare words weighing most
    spellings: sparse.csr_array  # word by WIDTH

    def take(self, rows: np.ndarray) -> np.ndarray:
        return unit((self.usage[rows] @ self.spellings).toarray())


def build_wording(texts: Sequence[str]) -> Wording:
    vocabulary: dict[str, int] = {}
    used, ends = [], [0]
    for text in texts:
        stems = dict.fromkeys(map(stem, words(text))) or [text]
        used += [vocabulary.setdefault(word, len(vocabulary)) for word in stems]
        ends.append(len(used))
    columns = np.array(used, np.int32)
    rarity = np.log1p(len(texts) / np.bincount(columns)).astype(np.float32)
    usage = sparse.csr_array((rarity[columns], columns, ends), (len(texts), len(vocabulary)))
    return Wording(usage, _spellings(list(vocabulary)))


def _spellings(vocabulary: list[str]) -> sparse.csr_array:
    hashed, ends = [], [0]
    for word in vocabulary:
        pieces = [f"{'!' * repeat}{word}{repeat}" for repeat in range(_HASHES)]
        if word.isalpha():  # a misspelt brand is nearly right; a code with one digit changed is another thing
            pieces += [f" {word} "[start : start + 3] for start in range(len(word))]
        hashed += [crc32(piece.encode(errors="replace")) for piece in pieces]
        ends.append(len(hashed))
    # CRC is linear, so its bits are mixed before they choose a place and a sign.
    mixed = (np.array(hashed, np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)).astype(np.int64)
    lengths = np.diff(ends)
    values = np.where(mixed // WIDTH % 2, 1, -1) / np.sqrt(np.repeat(lengths, lengths))
    return sparse.csr_array((values.astype(np.float32), mixed % WIDTH, ends), (len(vocabulary), WIDTH))

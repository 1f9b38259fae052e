"""Questions about a million short texts, answered from the bytes of a large_string column without nulls.

A regular expression or a hash table over such a column takes as long as parsing the whole file.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_STEP = 2**15  # rows at a time, so that the scratch arrays stay in the processor's cache
_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, the usual multiplicative hash
_SPACE = ord(" ")


def untidy_or_foreign(texts: pa.Array) -> np.ndarray:
    """Which texts are anything but printable ASCII with single spaces between words."""
    found = np.zeros(len(texts), bool)
    for first in range(0, len(texts), _STEP):
        data, offsets = _bytes(texts[first : first + _STEP])
        if not len(data):
            continue
        spaces = data == _SPACE
        odd = data - np.uint8(_SPACE) > ord("~") - _SPACE
        odd[1:] |= spaces[1:] & spaces[:-1]
        part = found[first : first + _STEP]
        part |= spaces.take(offsets[:-1], mode="clip") | spaces.take(offsets[1:] - 1, mode="clip")
        part[np.searchsorted(offsets, np.flatnonzero(odd), "right") - 1] = True
    return found


def first_rows(texts: pa.Array) -> np.ndarray:
    """For each text, the row where it first occurs."""
    row_bits = np.uint64(max(len(texts), 2).bit_length())
    marks = np.concatenate([_fingerprints(texts[at : at + _STEP]) for at in range(0, len(texts), _STEP)])
    firsts = np.arange(len(texts))
    marks >>= row_bits
    marks <<= row_bits
    marks |= firsts.view(np.uint64)
    marks.sort()
    rows = (marks & (np.uint64(1) << row_bits) - np.uint64(1)).view(np.int64)
    marks >>= row_bits
    later = np.flatnonzero(marks[1:] == marks[:-1]) + 1
    leader = np.maximum.accumulate(np.where(np.diff(later, prepend=-1) > 1, later - 1, 0))
    firsts[rows[later]] = rows[leader]
    # Equal fingerprints are only a hint. The few texts that differ from their leader are compared in full.
    later = np.sort(rows[later])
    strays = later[pc.not_equal(texts.take(later), texts.take(firsts[later])).to_numpy(zero_copy_only=False)]
    codes = texts.take(strays).dictionary_encode().indices.to_numpy()
    firsts[strays] = strays[first_of_each(codes)][codes]
    return firsts


def first_of_each(codes: np.ndarray) -> np.ndarray:
    """Where each code first occurs, given that they were numbered in first-seen order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _fingerprints(texts: pa.Array) -> np.ndarray:
    """A hash of each text's length and of eight bytes at its start, its end and two places between."""
    data, offsets = _bytes(texts)
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    words: np.ndarray = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
    starts, lengths = offsets[:-1], np.diff(offsets)
    slack = np.maximum(lengths - 8, 0)
    beyond = (8 * np.maximum(8 - lengths, 0)).view(np.uint64)  # bits that belong to the next text
    marks = lengths.view(np.uint64).copy()
    for offset in (0, slack // 3, slack - slack // 3, slack):
        marks ^= words[starts + offset] << beyond
        marks *= _MIX
        marks ^= marks >> np.uint64(29)
    return marks


def _bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]

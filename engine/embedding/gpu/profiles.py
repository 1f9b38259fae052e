"""The shapes that an engine is built for."""

from collections.abc import Sequence
from dataclasses import dataclass

Shape = tuple[int, int]  # rows, length

MAX_ROWS = 512
SHORTEST = 2  # the two special tokens around an empty text

# A profile's largest shape sizes the activation memory. Each step down costs a build, so the steps are long.
TOKEN_CEILINGS = (16_384, 4_096, 1_024)

# Kernels are chosen for this many tokens: 128 keywords of 16.
USUAL_TOKENS = 2_048

# The usual and the longest length of keywords, of long queries and of snippets.
BANDS = ((16, 16), (32, 64), (96, 128))


@dataclass(frozen=True)
class Profile:
    smallest: Shape
    usual: Shape
    largest: Shape


def plan_profiles(token_ceiling: int, max_length: int) -> tuple[Profile, ...]:
    """Profiles that between them hold every length up to the model's limit exactly once."""
    profiles = []
    shortest = SHORTEST
    for usual, longest in BANDS:
        longest = min(longest, max_length)
        if longest < shortest:
            continue
        usual = min(usual, longest)
        rows = max(1, min(MAX_ROWS, token_ceiling // longest))
        usual_rows = max(1, min(rows, USUAL_TOKENS // usual))
        profiles.append(Profile((1, shortest), (usual_rows, usual), (rows, longest)))
        shortest = longest + 1
    return tuple(profiles)


def closest_profile(profiles: Sequence[Profile], length: int) -> int:
    return next(index for index, profile in enumerate(profiles) if length <= profile.largest[1])


def split_rows(rows: int, most: int) -> list[slice]:
    """As few pieces as will do, of even size so that none is a sliver."""
    pieces = -(-rows // most)
    return [slice(rows * piece // pieces, rows * (piece + 1) // pieces) for piece in range(pieces)]

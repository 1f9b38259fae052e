"""Which arithmetic the CPU back end uses, for this model on this processor."""

import os

from engine.embedding.integer.layers import fitting_tiles
from engine.embedding.integer.tiles import processor_has
from engine.embedding.model import Model
from engine.errors import InputError

# What 8 bits lose depends on the weights, so only a model that has been measured gets them unasked. It is
# known by its fingerprint, so that a copy in a folder or on a Ray node gives the same vectors.
_MEASURED_IN_8_BITS = {"5a8c434d89ee2fa437c6c60a78aa339b"}  # all-MiniLM-L6-v2


def choose_precision(model: Model, has_bf16: bool, wanted: str | None = None) -> str:
    fitting = fitting_tiles(model.architecture)
    possible = {"fp32", *(tile.precision for tile in fitting), *["bf16"] * has_bf16}
    # Without Intel's matrix units, bf16 multiplies no faster than int16, whose kernels waste less.
    halves = ["bf16", "int16"] if processor_has("amx-bf16") else ["int16", "bf16"]
    has_vnni = any(tile.bits == 8 and not tile.imitates_vnni for tile in fitting)
    bytes_first = has_vnni and model.fingerprint in _MEASURED_IN_8_BITS
    best_first = ["int8", *halves, "fp32"] if bytes_first else [*halves, "fp32", "int8"]
    offered = [each for each in best_first if each in possible]
    wanted = wanted or os.environ.get("KEYGROVE_CPU_PRECISION", "").strip().lower() or offered[0]
    if wanted not in offered:
        raise InputError(
            f"This processor cannot run this model in {wanted!r}. Set KEYGROVE_CPU_PRECISION to "
            f"{' or '.join(offered)}, or unset it."
        )
    return wanted

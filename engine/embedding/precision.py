"""Which arithmetic the CPU back end uses, for this model on this processor."""

import os

from engine.embedding.catalogue import DEFAULT_MODEL
from engine.embedding.integer.layers import fitting_tiles
from engine.embedding.integer.tiles import processor_has
from engine.embedding.model import Model
from engine.errors import InputError


def choose_precision(model: Model, has_bf16: bool, wanted: str | None = None) -> str:
    fitting = fitting_tiles(model.architecture)
    possible = {"fp32", *(tile.precision for tile in fitting), *["bf16"] * has_bf16}
    # Without Intel's matrix units, bf16 multiplies no faster than int16, whose kernels waste less.
    halves = ["bf16", "int16"] if processor_has("amx-bf16") else ["int16", "bf16"]
    # What 8 bits lose depends on the weights, so only a model that has been measured gets them unasked.
    bytes_first = model.id == DEFAULT_MODEL and any(
        tile.bits == 8 and not tile.imitates_vnni for tile in fitting
    )
    best_first = ["int8", *halves, "fp32"] if bytes_first else [*halves, "fp32", "int8"]
    offered = [each for each in best_first if each in possible]
    wanted = wanted or os.environ.get("KEYGROVE_CPU_PRECISION", "").strip().lower() or offered[0]
    if wanted not in offered:
        raise InputError(
            f"This processor cannot run this model in {wanted!r}. Set KEYGROVE_CPU_PRECISION to "
            f"{' or '.join(offered)}, or unset it."
        )
    return wanted

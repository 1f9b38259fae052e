"""A dense layer whose weights are rounded, and laid out as the product reads them."""

import numpy as np

from engine.embedding.integer.product import product
from engine.embedding.integer.program import Program, aligned
from engine.embedding.integer.rounding import ZERO, to_bytes, to_shorts
from engine.embedding.integer.tiles import Tile

# This share of the usual spread is added to each channel's, so that one the sample missed is not blown up.
_QUIET = 0.3


class Dense:
    def __init__(
        self, weight: np.ndarray, bias: np.ndarray, tile: Tile, gelu: bool, sample: np.ndarray
    ) -> None:
        """`weight` is [outputs, inputs]. `sample` holds typical inputs, which only 8 bits need."""
        self._tile, self._product = tile, product(tile, gelu)
        self.width, self.depth = weight.shape
        self._bias, self._starts = np.array(bias, np.float32), np.zeros(self.width, np.int32)
        # A factor and an addend for each channel: of the inputs, and of the weights.
        self._evening, undoing = np.zeros((2, 2, self.depth), np.float32)
        if tile.bits == 8:
            means, factors = sample.mean(axis=0), _even_factors(weight, sample)
            self._evening[:] = factors, -means * factors
            undoing[0] = 1 / factors
            self._bias += np.einsum("ij,j->i", weight, means)
        program, room = Program(), self.room(self.width)
        words, self._scales = self._round(program, np.ascontiguousarray(weight, np.float32), undoing, room)
        program.run()
        self._scales = self._scales.copy()
        if tile.bits == 8:
            signed = words.view(np.uint8)
            signed ^= ZERO
            self._starts = -ZERO * signed.view(np.int8).sum(axis=1, dtype=np.int32)
        panels = words.reshape(-1, tile.columns, words.shape[1]).transpose(0, 2, 1)
        self._packed = aligned(panels.shape, np.int32)
        self._packed[:] = panels

    def room(self, rows: int) -> np.ndarray:
        """Working space for so many rows. It also serves a layer with fewer inputs."""
        return aligned((self.depth + rows * (self._words + 1),), np.int32)

    def multiply(self, program: Program, x: np.ndarray, out: np.ndarray, room: np.ndarray) -> None:
        """Add the steps that set `out` to `x @ weight.T + bias`, or to GELU of that."""
        if (x.shape, out.shape) != ((len(x), self.depth), (len(x), self.width)):
            raise ValueError(f"cannot multiply {x.shape} by {self.depth} x {self.width} into {out.shape}")
        rounded = self._round(program, x, self._evening, room)
        weights = self._packed, self._scales, self._starts, self._bias
        program.add(self._product, *rounded, *weights, out, len(x), self._words, self.width)

    @property
    def _words(self) -> int:
        return self.depth * self._tile.bits // 32

    def _round(
        self, program: Program, x: np.ndarray, evening: np.ndarray, room: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        end = self.depth + len(x) * self._words
        words = room[self.depth : end].reshape(len(x), self._words)
        scales = room[end : end + len(x)].view(np.float32)
        if self._tile.bits == 8:
            program.add(to_bytes(self._tile.lanes), x, words, scales, *evening, room, *x.shape)
        else:
            program.add(to_shorts(self._tile.lanes), x, words, scales, *x.shape)
        return words, scales


def _even_factors(weight: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Inputs are multiplied by these and weights divided, so that the two share each channel's size."""
    spreads = sample.std(axis=0)
    spreads += _QUIET * np.sqrt(np.mean(spreads**2)) + 1e-12
    sizes = np.sqrt(np.einsum("ij,ij->j", weight, weight))
    # Without random signs, the rotation would gather what all channels have in common into one of them.
    signs = np.random.RandomState(0).choice([-1, 1], len(spreads))
    return (signs * np.sqrt((sizes + 1e-3 * sizes.mean() + 1e-12) / spreads)).astype(np.float32)

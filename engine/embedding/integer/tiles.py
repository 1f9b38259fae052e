"""The instruction sets that the kernels are written for, and which of them this processor has."""

from dataclasses import dataclass

from llvmlite import binding


@dataclass(frozen=True)
class Tile:
    """The block of sums that a product holds in registers, with room left for their operands."""

    bits: int
    feature: str  # LLVM's name for it
    lanes: int
    rows: int
    vectors: int

    @property
    def columns(self) -> int:
        return self.lanes * self.vectors

    @property
    def precision(self) -> str:
        return f"int{self.bits}"

    @property
    def imitates_vnni(self) -> bool:
        """It gains no speed over 16 bits, but lets any processor check what 8 bits do to the results."""
        return self.bits == 8 and "vnni" not in self.feature


_TILES = (
    Tile(8, "avx512vnni", 16, 8, 3),
    Tile(8, "avx512vnni", 16, 12, 2),
    Tile(8, "avxvnni", 8, 6, 2),
    Tile(16, "avx512bw", 16, 8, 3),
    Tile(16, "avx512bw", 16, 12, 2),
    Tile(16, "avx2", 8, 6, 2),
    Tile(8, "avx2", 8, 4, 2),
)


def tiles() -> list[Tile]:
    """Those that this processor can run, fastest first."""
    return [tile for tile in _TILES if processor_has(tile.feature)]


def processor_has(feature: str) -> bool:
    is_x86 = binding.get_process_triple().startswith("x86_64")
    return is_x86 and bool(binding.get_host_cpu_features().get(feature))

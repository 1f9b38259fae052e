"""The processor's peak speed, which FLOPs utilisation is a share of."""

import timeit
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from engine.embedding.integer.product import product
from engine.embedding.integer.program import Program, aligned
from engine.embedding.integer.tiles import Tile, tiles
from engine.embedding.processor import usable_cores
from engine.embedding.runtime import openvino

_ROWS, _WIDTH = 2048, 1024  # large enough to keep every core's multipliers full


def cpu_peak_flops(precision: str) -> float:
    """Measured on bare matrix products, as no processor states its own."""
    tile = next((tile for tile in tiles() if tile.precision == precision), None)
    return _integer_peak(tile) if tile else _float_peak(precision)


def _integer_peak(tile: Tile) -> float:
    """Every core repeats a product that is small enough to stay in its cache."""
    rows, words, columns, repeats, cores = 96, 256, 96, 400, usable_cores()
    operands = aligned((rows * words,), np.int32)
    operands[:] = 0

    def seconds(pool: ThreadPoolExecutor) -> float:
        programs = [Program() for _ in range(cores)]
        for program in programs:
            arrays = *[operands] * 6, aligned((rows, columns))
            for _ in range(repeats):
                program.add(product(tile, False), *arrays, rows, words, columns)
        return timeit.timeit(lambda: list(pool.map(Program.run, programs)), number=1)

    with ThreadPoolExecutor(cores) as pool:
        fastest = min(seconds(pool) for _ in range(8))
    return 2 * rows * (words * 32 // tile.bits) * columns * repeats * cores / fastest


def _float_peak(precision: str) -> float:
    ops = openvino.opset13
    left = ops.parameter([_ROWS, _WIDTH], np.float32)
    right = np.random.default_rng(0).standard_normal((_WIDTH, _WIDTH), np.float32)
    network = openvino.Model([ops.matmul(left, ops.constant(right), False, True)], [left])
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": usable_cores(),
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(network, "CPU", settings).create_infer_request()
    request.get_input_tensor().data[:] = 1
    seconds = min(timeit.repeat(lambda: request.infer(share_outputs=True), number=1, repeat=8))
    return 2 * _ROWS * _WIDTH**2 / seconds

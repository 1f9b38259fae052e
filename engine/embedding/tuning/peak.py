"""The processor's peak speed, which FLOPs utilisation is a share of."""

import timeit

import numpy as np

from engine.embedding.processor import usable_cores
from engine.embedding.runtime import openvino

_ROWS, _WIDTH = 2048, 1024  # large enough to keep every core's multipliers full


def cpu_peak_flops(precision: str) -> float:
    """Measured on one large matrix product, as no processor states its own."""
    ops = openvino.opset13
    left = ops.parameter([_ROWS, _WIDTH], np.float32)
    right = np.random.default_rng(0).standard_normal((_WIDTH, _WIDTH), np.float32)
    product = openvino.Model([ops.matmul(left, ops.constant(right), False, True)], [left])
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": usable_cores(),
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(product, "CPU", settings).create_infer_request()
    request.get_input_tensor().data[:] = 1
    seconds = min(timeit.repeat(lambda: request.infer(share_outputs=True), number=1, repeat=8))
    flops = 2 * _ROWS * _WIDTH**2 / seconds
    # OpenVINO has no int16 product to time, and a register holds twice as many of them as of FP32.
    return 2 * flops if precision == "int16" else flops

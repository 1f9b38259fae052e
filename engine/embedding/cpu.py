"""The CPU back end: the graph on OpenVINO, as one single-threaded stream per core."""

import queue
import sys
import threading
from typing import Any

import numpy as np

from engine.embedding.graph import build_outline
from engine.embedding.model import Model
from engine.embedding.processor import usable_cores

_START_UP = threading.Lock()


class CpuBackend:
    name = "cpu"
    token_budget = 512
    max_tokens = 16_384  # 100 MB of activations a stream for the default model
    max_rows = 4096

    def __init__(self, model: Model, streams: int | None = None, precision: str | None = None) -> None:
        cores = usable_cores()
        self.streams = max(1, min(streams or cores, cores))
        with _START_UP:
            openvino = _import_openvino()
            core = openvino.Core()
            self.device = str(core.get_property("CPU", "FULL_DEVICE_NAME")).strip()
            has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
            self.precision = precision or ("bf16" if has_bf16 else "fp32")

            outline, self._weights = build_outline(model)  # OpenVINO borrows these arrays' memory
            network = core.read_model(outline.SerializeToString())
            for parameter in network.get_parameters()[2:]:
                constant = openvino.op.Constant(self._weights[parameter.friendly_name], shared_memory=True)
                parameter.output(0).replace(constant.output(0))
                network.remove_parameter(parameter)
            network.validate_nodes_and_infer_types()
            settings = {
                "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp32": "f32"}[self.precision],
                "NUM_STREAMS": self.streams,
                "INFERENCE_NUM_THREADS": cores,
                "ENABLE_HYPER_THREADING": True,
                "ENABLE_CPU_PINNING": False,  # the index and the browser share these cores
            }
            self._compiled = core.compile_model(network, "CPU", settings)
            self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
            for _ in range(self.streams):
                self._idle.put(self._compiled.create_infer_request())
            # OpenVINO deadlocks if its first inference comes from two threads at once.
            self.run(np.zeros((1, 2), np.int32), np.ones((1, 2), np.int32))

    def run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        request = self._idle.get()
        try:
            vectors = request.infer([ids, mask])[0]
        finally:
            self._idle.put(request)
        # In bf16 the graph's own division leaves lengths up to 0.4% from 1.
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def close(self) -> None:
        """Nothing is held but memory, which goes with the last reference."""


def _import_openvino() -> Any:
    """Import the runtime without its model converter, which reports each import to Google Analytics.

    OpenVINO treats the converter as optional, and None in `sys.modules` makes an import fail.
    """
    converter = "openvino.tools.ovc"
    if "openvino" not in sys.modules:
        sys.modules[converter] = None  # type: ignore[assignment]
        try:
            import openvino
        finally:
            del sys.modules[converter]
    import openvino

    return openvino

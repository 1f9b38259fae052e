"""The CPU back end: the graph on OpenVINO, as one single-threaded stream per core."""

import os
import queue
import threading
from typing import Any

import numpy as np

from engine.embedding import int16_kernel
from engine.embedding.graph import build_outline
from engine.embedding.int16_layers import use_int16
from engine.embedding.model import Model
from engine.embedding.outline import weightless_onnx
from engine.embedding.processor import usable_cores
from engine.embedding.runtime import openvino
from engine.errors import InputError

_START_UP = threading.Lock()


class CpuBackend:
    name = "cpu"
    token_budget = 1024  # throughput is flat from here, and a search waits for at most one such batch
    max_tokens = 16_384  # 100 MB of activations a stream for the default model
    max_rows = 4096

    def __init__(self, model: Model, streams: int | None = None, precision: str | None = None) -> None:
        cores = usable_cores()
        self.streams = max(1, min(streams or cores, cores))
        self._words = model.tensors["words"]
        with _START_UP:
            core = openvino.Core()
            self.device = str(core.get_property("CPU", "FULL_DEVICE_NAME")).strip()
            self.precision = _choose_precision(core, precision)
            compiled = core.compile_model(self._network(core, model), "CPU", self._settings(cores))
            self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
            for _ in range(self.streams):
                self._idle.put(compiled.create_infer_request())
            # OpenVINO deadlocks if its first inference comes from two threads at once.
            self.run(np.zeros((1, 2), np.int32), np.ones((1, 2), np.int32))

    def run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        request = self._idle.get()
        try:
            vectors = request.infer([ids, mask, self._words[ids]])[0]
        finally:
            self._idle.put(request)
        # In bf16 the graph's own division leaves lengths up to 0.4% from 1.
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def close(self) -> None:
        """Nothing is held but memory, which goes with the last reference."""

    def _network(self, core: Any, model: Model) -> Any:
        outline = build_outline(model)
        network = core.read_model(weightless_onnx(outline))
        values = {name: port for node in network.get_ops() for port in node.outputs() for name in port.names}
        # The network borrows the memory of both of these.
        self._weights = outline.weights
        self._layers = use_int16(values, outline) if self.precision == "int16" else []
        for name, weight in outline.weights.items():
            values[name].replace(openvino.op.Constant(weight, shared_memory=True).output(0))
        # `run` looks up words itself, because OpenVINO would read the whole vocabulary into memory.
        words = openvino.op.Parameter(openvino.Type.f32, values[outline.words].get_partial_shape())
        values[outline.words].replace(words.output(0))
        return openvino.Model(network.get_results(), [*network.get_parameters()[:2], words])

    def _settings(self, cores: int) -> dict[str, object]:
        settings: dict[str, object] = {
            "INFERENCE_PRECISION_HINT": "bf16" if self.precision == "bf16" else "f32",
            "NUM_STREAMS": self.streams,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,  # the index and the browser share these cores
            "CPU_RUNTIME_CACHE_CAPACITY": 16,  # by default, each new batch shape keeps 2 MB of kernels
        }
        if self.precision != "bf16":
            # OpenVINO's fused attention is made for long texts; on keywords it takes twice as long.
            settings["SNIPPETS_MODE"] = "DISABLE"
        return settings


def _choose_precision(core: Any, wanted: str | None) -> str:
    offered = ["fp32"]  # slowest first
    if int16_kernel.suits_processor():
        offered.append("int16")
    if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        offered.append("bf16")
    wanted = wanted or os.environ.get("KEYGROVE_CPU_PRECISION", "").strip().lower() or offered[-1]
    if wanted not in offered:
        raise InputError(
            f"This processor cannot embed in {wanted!r}. Set KEYGROVE_CPU_PRECISION to "
            f"{' or '.join(offered)}, or unset it."
        )
    return wanted

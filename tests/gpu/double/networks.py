"""The ONNX graphs that the double's engines execute, under ONNX Runtime."""

import hashlib
import os
from dataclasses import dataclass

import onnx

NEWEST_OPSET = 20  # what TensorRT 10.0 parses


@dataclass(frozen=True)
class Network:
    digest: str
    size: int
    inputs: tuple[str, ...]
    output: str
    width: int
    vocabulary: int
    session: object


NETWORKS: dict[str, Network] = {}  # a plan names its network by digest, so that plans stay small


def read_network(onnx_bytes):
    """Raises ValueError for a graph that TensorRT's parser would not take."""
    digest = hashlib.sha256(onnx_bytes).hexdigest()
    if digest not in NETWORKS:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        model = onnx.load_from_string(onnx_bytes)
        if any(opset.domain or opset.version > NEWEST_OPSET for opset in model.opset_import):
            raise ValueError("unsupported opset")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(onnx_bytes, options, providers=["CPUExecutionProvider"])
        lookup = next(n for n in model.graph.node if n.op_type == "Gather" and n.input[1] == "input_ids")
        table = next(each for each in model.graph.initializer if each.name == lookup.input[0])
        (output,) = session.get_outputs()
        inputs = tuple(each.name for each in session.get_inputs())
        NETWORKS[digest] = Network(
            digest, len(onnx_bytes), inputs, output.name, output.shape[1], table.dims[0], session
        )
    return NETWORKS[digest]

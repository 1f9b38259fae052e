"""A graph as plain values, and its translation to ONNX."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.atomic import replacing
from engine.folders import cache_folder

if TYPE_CHECKING:
    import onnx

_OPSET, _IR_VERSION = 17, 8  # the first with LayerNormalization; TensorRT 10 and 11 both parse it
_INPUTS = ("input_ids", "attention_mask")


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: tuple[str, ...]
    output: str
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outline:
    nodes: list[Node]  # the last gives the output
    constants: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]
    dimensions: int
    # The names of the values at which a back end can cut the graph, to do a part itself.
    words: str  # each token's row of the vocabulary
    embedded: str  # what enters the first layer
    bias: str  # what every layer adds to its attention scores
    encoded: str  # what leaves the last layer


def to_onnx(outline: Outline, with_weights: bool) -> "onnx.ModelProto":
    """Without weights, they are further inputs, which lets a runtime use them where they lie."""
    from onnx import TensorProto, helper, numpy_helper

    describe = helper.make_tensor_value_info
    inputs = [describe(name, TensorProto.INT32, ["batch", "length"]) for name in _INPUTS]
    if not with_weights:
        for name, weight in outline.weights.items():
            inputs.append(describe(name, helper.np_dtype_to_tensor_dtype(weight.dtype), weight.shape))
    output = describe(outline.nodes[-1].output, TensorProto.FLOAT, ["batch", outline.dimensions])
    nodes = [
        helper.make_node(node.kind, node.inputs, [node.output], node.output, **node.attributes)
        for node in outline.nodes
    ]
    graph = helper.make_graph(nodes, "encoder", inputs, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    for name, array in (outline.constants | (outline.weights if with_weights else {})).items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def weightless_onnx(outline: Outline) -> bytes:
    """Kept on disk, because importing onnx takes longer than all the rest of start-up."""
    constants = [(name, array.dtype, array.tolist()) for name, array in outline.constants.items()]
    weights = [(name, array.dtype, array.shape) for name, array in outline.weights.items()]
    key = hashlib.sha256(repr((_OPSET, outline.nodes, constants, weights, outline.dimensions)).encode())
    name = f"graphs/{key.hexdigest()[:24]}"
    with suppress(OSError):
        stored = (cache_folder() / name).read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    graph = to_onnx(outline, with_weights=False).SerializeToString()
    with suppress(OSError):
        path = cache_folder() / name
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(graph).digest() + graph)
    return graph

"""Puts the 16-bit integer kernel in the place of an OpenVINO network's dense layers."""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.embedding.int16_kernel import COLUMNS, multiply, pack
from engine.embedding.outline import Outline
from engine.embedding.runtime import openvino


@dataclass(frozen=True, eq=False)
class PackedLayer:
    name: str
    weight: np.ndarray
    scales: np.ndarray
    bias: np.ndarray
    gelu: bool


class Int16Dense(openvino.Op):
    def __init__(self, inputs: Any, layer: PackedLayer) -> None:
        super().__init__(self)
        self.layer = layer
        self.set_arguments(inputs)
        self.constructor_validate_and_infer_types()

    def clone_with_new_inputs(self, inputs: Any) -> Any:
        # The network's shapes are dynamic. OpenVINO asks for a static copy only to read its output shape,
        # and does so for each new batch shape, so a Python one would leak 50 kB a batch.
        if inputs[0].get_partial_shape().is_static:
            return openvino.op.Parameter(openvino.Type.f32, self._output_shape(inputs[0]))
        return Int16Dense(inputs, self.layer)

    def visit_attributes(self, visitor: Any) -> bool:
        # Without a name, the query, key and value layers would look alike and could be merged.
        visitor.on_attributes({"layer": self.layer.name})
        return True

    def validate_and_infer_types(self) -> None:
        self.set_output_type(0, openvino.Type.f32, self._output_shape(self.input_value(0)))

    def has_evaluate(self) -> bool:
        return True

    def evaluate(self, outputs: Any, inputs: Any) -> bool:
        x, layer = inputs[0].data, self.layer
        outputs[0].shape = [*x.shape[:-1], len(layer.bias)]
        multiply(x, layer.weight, layer.scales, layer.bias, outputs[0].data, layer.gelu)
        return True

    def _output_shape(self, source: Any) -> Any:
        *rows, _ = source.get_partial_shape()
        return openvino.PartialShape([*rows, openvino.Dimension(len(self.layer.bias))])


def use_int16(values: dict[str, Any], outline: Outline) -> list[PackedLayer]:
    """Rewire a network's `values`, by name. Keep the result for as long as the network runs.

    OpenVINO never frees an operation written in Python, so the operations only borrow their weights.
    """
    layers = []
    for dense in outline.dense_layers:
        weight = outline.weights[dense.weight]
        if any(side % COLUMNS for side in weight.shape):
            continue
        layers.append(PackedLayer(dense.result, *pack(weight), outline.weights[dense.bias], dense.gelu))
        result = Int16Dense([values[dense.source]], weakref.proxy(layers[-1])).output(0)
        values[dense.result].replace(result)
        values[dense.result] = result
    return layers

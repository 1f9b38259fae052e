"""Puts the 16-bit integer kernel in the place of an OpenVINO network's dense layers."""

from typing import Any

from engine.embedding.graph import Outline
from engine.embedding.int16_kernel import COLUMNS, multiply, pack
from engine.embedding.runtime import openvino


class Int16Dense(openvino.Op):
    """Its inputs are the activations, then the packed weights, their scales and the bias."""

    gelu = False

    def __init__(self, inputs: Any = None) -> None:
        super().__init__(self, inputs)

    def validate_and_infer_types(self) -> None:
        shape = [*list(self.get_input_partial_shape(0))[:-1], self.get_input_partial_shape(3)[0]]
        self.set_output_type(0, openvino.Type.f32, openvino.PartialShape(shape))

    def has_evaluate(self) -> bool:
        return True

    def evaluate(self, outputs: Any, inputs: Any) -> bool:
        x, packed, scales, bias = (tensor.data for tensor in inputs)
        outputs[0].shape = [*x.shape[:-1], len(bias)]
        multiply(x, packed, scales, bias, outputs[0].data, self.gelu)
        return True


class Int16DenseGelu(Int16Dense):
    gelu = True


def use_int16(network: Any, outline: Outline) -> None:
    values = {name: port for node in network.get_ops() for port in node.outputs() for name in port.names}
    for layer in outline.dense_layers:
        weight = outline.weights[layer.weight]
        if any(side % COLUMNS for side in weight.shape):
            continue
        constants = [openvino.op.Constant(array).output(0) for array in pack(weight)]
        kind = Int16DenseGelu if layer.gelu else Int16Dense
        result = kind([values[layer.source], *constants, values[layer.bias]]).output(0)
        values[layer.result].replace(result)
        values[layer.result] = result

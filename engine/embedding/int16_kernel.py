"""A dense layer in 16-bit integers, for processors that have AVX2 and nothing wider.

AVX2 multiplies sixteen 16-bit pairs in the time it takes for eight floats, but OpenVINO has no such kernel.
Each row of the input and of the weights is scaled to a Euclidean length of 32,700 and rounded. No element
can then pass 16 bits, and by Cauchy-Schwarz no partial sum can pass 31. Rounding moves a product by
0.05% at most on random data, and the sums are exact, so a row's result never depends on its batch.
"""

import ctypes
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir

COLUMNS = 16  # both sides of a weight matrix must be a multiple of this
_ROWS = 6  # by 16 columns is 12 sums, which with 4 operands fill the 16 vector registers
_BLOCK = 96  # rows rounded at a time: 300 kB at the widest layer, so they stay in the L2 cache
_LENGTH = 32_700.0
_GELU_RANGE = 4.0  # beyond it the normal distribution is within 0.00004 of 0 or 1

_INDEX, _INT, _SHORT, _FLOAT = ir.IntType(64), ir.IntType(32), ir.IntType(16), ir.FloatType()
_FLOATS, _INTS, _PAIRS = ir.VectorType(_FLOAT, 8), ir.VectorType(_INT, 8), ir.VectorType(_SHORT, 16)


def suits_processor() -> bool:
    """With AVX-512, OpenVINO's floats are already as wide as these integers."""
    if not binding.get_process_triple().startswith("x86_64"):
        return False
    features = binding.get_host_cpu_features()
    return bool(features.get("avx2")) and not features.get("avx512f")


def pack(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round a float32 [outputs, inputs] matrix and lay it out as the kernel reads it; also its scales."""
    scales = np.maximum(np.sqrt(np.einsum("ij,ij->i", weight, weight)), 1e-20) / np.float32(_LENGTH)
    pairs = np.rint(weight / scales[:, None]).astype(np.int16).view(np.int32)
    return np.ascontiguousarray(pairs.reshape(-1, COLUMNS, pairs.shape[1]).transpose(0, 2, 1)), scales


def multiply(
    x: np.ndarray, packed: np.ndarray, scales: np.ndarray, bias: np.ndarray, out: np.ndarray, gelu: bool
) -> None:
    """Set `out` to `x @ weight.T + bias`, or to GELU of that, without holding the GIL."""
    depth, width = 2 * packed.shape[1], len(bias)
    rows = x.size // depth
    arrays = (x, packed, scales, bias, out, np.empty((_BLOCK, depth), np.int16), np.empty(_BLOCK, np.float32))
    if x.shape[-1] != depth or out.size != rows * width or not x.dtype == out.dtype == np.float32:
        raise ValueError(f"cannot multiply {x.dtype} {x.shape} by {depth} x {width} into {out.shape}")
    if not all(array.flags.c_contiguous for array in arrays):
        raise ValueError("the kernel needs contiguous arrays")
    _compiled()[0](*(array.ctypes.data for array in arrays), rows, depth, width, gelu)


@cache
def _compiled() -> tuple[Any, Any]:
    """The kernel as machine code, and the engine that owns that code."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), opt=3, jit=True
    )
    # A context of our own, because Numba may be compiling in the global one on another thread.
    context = binding.create_context()
    module = binding.parse_assembly(str(_Kernel().module), context)
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 7, *[ctypes.c_int64] * 4)
    return signature(engine.get_function_address("dense")), engine


def _gelu_terms() -> np.ndarray:
    """Coefficients in x squared, lowest first. Nine keep GELU within 0.0002 of its true value."""
    curve = np.vectorize(lambda square: math.erf(math.sqrt(square / 2)) / 2 / math.sqrt(square))
    fitted = np.polynomial.Chebyshev.interpolate(curve, 8, [0, _GELU_RANGE**2])
    return fitted.convert(kind=np.polynomial.Polynomial).coef


class _Kernel:
    """Writes the LLVM function behind `multiply`."""

    def __init__(self) -> None:
        self.module = ir.Module()
        pointers = [kind.as_pointer() for kind in (_FLOAT, _INT, _FLOAT, _FLOAT, _FLOAT, _SHORT, _FLOAT)]
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), pointers + [_INDEX] * 4), "dense")
        self.x, self.packed, self.scales, self.bias, self.out, self.rounded, self.row_scales = function.args[
            :7
        ]
        rows, self.depth, self.width, gelu = function.args[7:]
        self.code = code = ir.IRBuilder(function.append_basic_block())
        with self.loop(rows, _BLOCK) as first:
            count = self.least(code.sub(rows, first), _INDEX(_BLOCK))
            with self.loop(count, 1) as row:
                self.round_row(code.add(first, row), row)
            with self.loop(self.width, COLUMNS) as column, self.loop(count, _ROWS) as row:
                # Past the end, the last row is done again, which spares a second kernel for remainders.
                last = code.sub(count, _INDEX(1))
                self.multiply_tile(
                    first, [self.least(code.add(row, _INDEX(n)), last) for n in range(_ROWS)], column
                )
            with code.if_then(code.icmp_signed("!=", gelu, _INDEX(0))):
                self.activate(code.gep(self.out, [code.mul(first, self.width)]), code.mul(count, self.width))
        code.ret_void()

    def round_row(self, source: ir.Value, row: ir.Value) -> None:
        code = self.code
        values = code.gep(self.x, [code.mul(source, self.depth)])
        squares = [self.variable(_FLOATS), self.variable(_FLOATS)]
        with self.loop(self.depth, 16) as at:
            for half, total in enumerate(squares):
                some = self.load(_FLOATS, values, code.add(at, _INDEX(8 * half)))
                code.store(code.fadd(code.load(total), code.fmul(some, some)), total)
        lanes = code.fadd(*map(code.load, squares))
        square = self.call("vector.reduce.fadd.v8f32", _FLOAT, _FLOAT(1e-30), lanes)  # never zero
        scale = code.fdiv(self.call("sqrt.f32", _FLOAT, square), _FLOAT(_LENGTH))
        code.store(scale, code.gep(self.row_scales, [row]))
        factor = self.spread(code.fdiv(_FLOAT(1), scale))
        target = code.gep(self.rounded, [code.mul(row, self.depth)])
        with self.loop(self.depth, 8) as at:
            whole = self.call(
                "x86.avx.cvt.ps2dq.256", _INTS, code.fmul(self.load(_FLOATS, values, at), factor)
            )
            self.store(code.trunc(whole, ir.VectorType(_SHORT, 8)), target, at)

    def multiply_tile(self, first: ir.Value, rows: list[ir.Value], column: ir.Value) -> None:
        code = self.code
        panel = code.gep(self.packed, [code.mul(column, code.lshr(self.depth, _INDEX(1)))])
        inputs = [code.gep(self.rounded, [code.mul(row, self.depth)]) for row in rows]
        sums = [[self.variable(_INTS), self.variable(_INTS)] for _ in rows]
        with self.loop(self.depth, 2) as at:
            start = code.mul(at, _INDEX(COLUMNS // 2))
            weights = [self.load(_PAIRS, panel, code.add(start, _INDEX(8 * half))) for half in (0, 1)]
            for values, totals in zip(inputs, sums, strict=True):
                pair = code.bitcast(self.spread(self.load(_INT, values, at)), _PAIRS)
                for weight, total in zip(weights, totals, strict=True):
                    product = self.call("x86.avx2.pmadd.wd", _INTS, pair, weight)
                    code.store(code.add(code.load(total), product), total)
        for row, totals in zip(rows, sums, strict=True):
            row_scale = self.spread(self.load(_FLOAT, self.row_scales, row))
            target = code.gep(self.out, [code.mul(code.add(first, row), self.width)])
            for half, total in enumerate(totals):
                at = code.add(column, _INDEX(8 * half))
                scale = code.fmul(row_scale, self.load(_FLOATS, self.scales, at))
                value = code.fmul(code.sitofp(code.load(total), _FLOATS), scale)
                self.store(code.fadd(value, self.load(_FLOATS, self.bias, at)), target, at)

    def activate(self, values: ir.Value, count: ir.Value) -> None:
        """GELU is x times the normal distribution at x, which here is 0.5 plus an odd polynomial."""
        code = self.code
        low, high = self.spread(_FLOAT(-_GELU_RANGE)), self.spread(_FLOAT(_GELU_RANGE))
        highest, *rest = (self.spread(_FLOAT(float(term))) for term in _gelu_terms()[::-1])
        with self.loop(count, 8) as at:
            x = self.call("x86.avx.max.ps.256", _FLOATS, low, self.load(_FLOATS, values, at))
            inside = self.call("x86.avx.min.ps.256", _FLOATS, high, x)
            square, curve = code.fmul(inside, inside), highest
            for term in rest:
                curve = self.call("fmuladd.v8f32", _FLOATS, curve, square, term)
            share = self.call("fmuladd.v8f32", _FLOATS, curve, inside, self.spread(_FLOAT(0.5)))
            self.store(code.fmul(x, share), values, at)

    @contextmanager
    def loop(self, stop: ir.Value, step: int) -> Iterator[ir.Value]:
        code, counter = self.code, self.variable(_INDEX)
        test, body, after = (code.append_basic_block() for _ in range(3))
        code.branch(test)
        code.position_at_end(test)
        index = code.load(counter)
        code.cbranch(code.icmp_signed("<", index, stop), body, after)
        code.position_at_end(body)
        yield index
        code.store(code.add(index, _INDEX(step)), counter)
        code.branch(test)
        code.position_at_end(after)

    def variable(self, kind: ir.Type) -> ir.Value:
        """A slot set to zero here, which the optimiser turns into a register."""
        with self.code.goto_entry_block():
            slot = self.code.alloca(kind)
        self.code.store(kind(None), slot)
        return slot

    def load(self, kind: ir.Type, array: ir.Value, at: ir.Value) -> ir.Value:
        return self.code.load(self.code.bitcast(self.code.gep(array, [at]), kind.as_pointer()), align=2)

    def store(self, value: ir.Value, array: ir.Value, at: ir.Value) -> None:
        self.code.store(
            value, self.code.bitcast(self.code.gep(array, [at]), value.type.as_pointer()), align=2
        )

    def spread(self, value: ir.Value) -> ir.Value:
        lanes = self.code.insert_element(ir.VectorType(value.type, 8)(None), value, _INT(0))
        return self.code.shuffle_vector(lanes, lanes, _INTS(None))

    def least(self, one: ir.Value, other: ir.Value) -> ir.Value:
        return self.call("smin.i64", _INDEX, one, other)

    def call(self, intrinsic: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        name, signature = f"llvm.{intrinsic}", ir.FunctionType(result, [each.type for each in arguments])
        return self.code.call(
            self.module.globals.get(name) or ir.Function(self.module, signature, name), arguments
        )

"""The residual connection and LayerNorm, in FP32."""

from functools import cache

from engine.embedding.integer.vector_code import FLOAT, INDEX, Kernel, VectorCode


@cache
def add_and_norm(lanes: int, width: int, epsilon: float) -> Kernel:
    """Takes the hidden rows, which it updates; their change; the norm's weight and bias; a row count."""
    code = VectorCode([FLOAT] * 4, 1, lanes)
    (hidden, changes, weight, bias), (rows,) = code.arrays, code.numbers
    share = code.spread(1 / width)
    with code.loop(rows) as row:
        values, change = (code.row(each, row, INDEX(width)) for each in (hidden, changes))
        total, squares = code.variable(code.spread(0.0)), code.variable(code.spread(0.0))
        with code.loop(INDEX(width), lanes) as at:
            some = code.fadd(code.read(code.floats, values, at), code.read(code.floats, change, at))
            code.write(some, values, at)
            code.store(code.fadd(code.load(total), some), total)
        mean = code.fmul(code.folded(code.load(total), code.fadd), share)
        with code.loop(INDEX(width), lanes) as at:
            centred = code.fsub(code.read(code.floats, values, at), mean)
            code.accumulate(squares, centred, centred)
        variance = code.multiply_add(code.folded(code.load(squares), code.fadd), share, code.spread(epsilon))
        factor = code.fdiv(code.spread(1.0), code.root(variance))
        with code.loop(INDEX(width), lanes) as at:
            standard = code.fmul(code.fsub(code.read(code.floats, values, at), mean), factor)
            scale, shift = code.read(code.floats, weight, at), code.read(code.floats, bias, at)
            code.write(code.multiply_add(standard, scale, shift), values, at)
    return code.compile()

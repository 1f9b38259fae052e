"""A list of kernel calls that runs in one go."""

import ctypes
from functools import cache

import numpy as np

from engine.embedding.integer.vector_code import INDEX, KERNEL, Kernel, VectorCode

_STEP = 12  # numbers: a kernel's address, then its arguments


class Program:
    """Python's lock is given up once for all the steps. Taking it back can cost 5 ms on a busy server."""

    def __init__(self) -> None:
        self._numbers: list[int] = []
        self._owners: list[object] = []  # kept, so that no address goes stale

    def add(self, kernel: Kernel, *arguments: np.ndarray | int) -> None:
        """Arrays must be contiguous, and as large as the kernel takes them to be."""
        numbers = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments]
        self._numbers += [kernel.address, *numbers, *[0] * (_STEP - 1 - len(numbers))]
        self._owners.append((kernel, arguments))

    def run(self) -> None:
        """Run the steps added since the last run."""
        steps = np.array(self._numbers, np.int64)
        arguments = np.array([steps.ctypes.data, len(steps)], np.int64)
        runner = _runner()  # held, because the cache drops one of two that were compiled at once
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(runner.address)(arguments.ctypes.data)
        self._numbers, self._owners = [], []


def aligned(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """An empty array that starts on a cache line. A 64-byte load that straddles two takes twice as long."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@cache
def _runner() -> Kernel:
    code = VectorCode([INDEX], 1, 8)
    (steps,), (count,) = code.arrays, code.numbers
    with code.loop(count, _STEP) as at:
        kernel = code.inttoptr(code.read(INDEX, steps, at), KERNEL.as_pointer())
        code.call(kernel, [code.gep(steps, [code.plus(at, 1)])])
    return code.compile()

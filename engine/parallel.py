"""Arrow and NumPy let go of the interpreter, so work on large arrays can run side by side."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

LARGE = 50_000  # rows; below this, threads cost more than they save
_MOST_THREADS = 8


def side_by_side(tasks: Sequence[Callable[[], Any]], worthwhile: bool = True) -> list[Any]:
    threads = min(len(tasks), os.cpu_count() or 1, _MOST_THREADS)
    if threads < 2 or not worthwhile:
        return [task() for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda task: task(), tasks))

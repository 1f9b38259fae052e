"""What a job will need in memory and on disk, and the refusal of one that does not fit."""

import math
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from engine.clustering.scratch import IN_MEMORY_UP_TO
from engine.control_groups import group_folders, words_in
from engine.embedding.cache import size_cap
from engine.errors import InputError

# Bytes a keyword, beside its vector. benchmarks/million.py prints the estimate next to what it measures.
_MEMORY = 1500  # the peak is the hierarchy's links, 1,360 at 50,000 keywords; the index takes less
_STORED = 200  # the neighbour graph and the tree
_CACHED = 110  # a key and its index in the vector cache


@dataclass(frozen=True)
class Needs:
    memory: int  # bytes, on top of the keywords already read
    project_disk: int
    cache_disk: int


def estimate(count: int, new: int, dimensions: int, on_ray: bool = False) -> Needs:
    """For a list of `count` keywords, `new` of which have no vector yet."""
    vector = 4 * dimensions
    # The hierarchy works on a copy of the vectors, which is a file unless it is small.
    copy = count * vector
    return Needs(
        memory=count * _MEMORY + min(copy, IN_MEMORY_UP_TO),
        project_disk=count * (vector + _STORED) + (copy if copy > IN_MEMORY_UP_TO else 0),
        cache_disk=new * vector + (0 if on_ray else min(size_cap(), new * (vector + _CACHED))),
    )


def check_capacity(count: int, new: int, dimensions: int, on_ray: bool, folder: Path, job: Path) -> None:
    """`folder` will hold the vectors, and `job` holds the chunks that are finished."""
    needs = estimate(count, new, dimensions, on_ray)
    free = _stated("KEYGROVE_MEMORY_GB") or free_memory()
    if needs.memory > free:
        part = _round_down(max(free / (_MEMORY + 4 * dimensions), (free - IN_MEMORY_UP_TO) / _MEMORY))
        raise InputError(
            f"{count:,} keywords need about {_size(needs.memory)} of memory, and {_size(free)} is free. "
            f"Close other programs, use a larger machine, split the list into parts of {part:,}, "
            f"or set KEYGROVE_MEMORY_GB={math.ceil(needs.memory / 1e9)} to try anyway."
        )

    job.parent.mkdir(exist_ok=True)
    to_cache = max(needs.cache_disk - sum(path.stat().st_size for path in job.glob("*.vectors")), 0)
    one_disk = folder.stat().st_dev == job.parent.stat().st_dev
    for place, size in ((folder, needs.project_disk + one_disk * to_cache), (job.parent, to_cache)):
        free = _stated("KEYGROVE_DISK_GB") or shutil.disk_usage(place).free
        if size > free:
            raise InputError(
                f"{count:,} keywords need about {_size(size)} on the disk that holds {place}, and it is too "
                f"full: {_size(free)} is free. Free some space, move to a larger disk with --project and "
                f"KEYGROVE_HOME, or set KEYGROVE_DISK_GB={math.ceil(size / 1e9)} to try anyway."
            )


def free_memory(root: Path = Path("/")) -> int:
    """What the machine can spare, or less where a container's limit is nearer."""
    return max(min([psutil.virtual_memory().available, *_headroom(root)]), 0)


def _headroom(root: Path) -> Iterator[int]:
    """Under the limit of our control group and of each one above it. Cached files give way, so are free."""
    for folder in group_folders(root, "memory"):
        version_1 = words_in(folder / "memory.limit_in_bytes", folder / "memory.usage_in_bytes")
        figures = version_1 or words_in(folder / "memory.max", folder / "memory.current")
        if len(figures) == 2 and figures[0].isdigit():  # "max" is no limit
            words, total = words_in(folder / "memory.stat"), "total_" if version_1 else ""
            held = dict(zip(words[::2], words[1::2], strict=False))
            files = sum(int(held.get(f"{total}{kind}_file", 0)) for kind in ("active", "inactive"))
            yield int(figures[0]) - int(figures[1]) + files


def _stated(variable: str) -> float | None:
    if not (setting := os.environ.get(variable, "").strip()):
        return None
    try:
        if float(setting) > 0:
            return float(setting) * 1e9
    except ValueError:
        pass
    raise InputError(f"{variable} is {setting!r}. Set it to the gigabytes that a job may use, or unset it.")


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def _round_down(count: float) -> int:
    step = 10 ** max(len(str(int(count))) - 2, 0)
    return max(int(count) // step * step, 1)

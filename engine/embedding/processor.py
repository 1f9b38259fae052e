"""How much of the processor this process may use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from engine.control_groups import group_folders, words_in


def usable_cores(root: Path = Path("/")) -> int:
    """The cores in our affinity mask, or fewer where a container's quota would throttle them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(math.ceil(quota) for quota in _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    for folder in group_folders(root, "cpu"):
        version_1 = folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"
        limit = words_in(folder / "cpu.max") or words_in(*version_1)
        if len(limit) == 2 and limit[0].isdigit():  # "max" and -1 mean no limit
            yield int(limit[0]) / int(limit[1])

"""How much of the processor this process may use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """The cores in our affinity mask, or fewer where a container's quota would throttle them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(math.ceil(quota) for quota in _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    """The limit, in cores, of our control group and of each one above it."""
    mount = root / "sys/fs/cgroup"
    for line in _words(root / "proc/self/cgroup"):
        _, _, rest = line.partition(":")
        controllers, _, path = rest.partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            old = mount / "cpu" / level  # version 1 keeps the two numbers in two files
            limit = _words(mount / level / "cpu.max") or [
                *_words(old / "cpu.cfs_quota_us"),
                *_words(old / "cpu.cfs_period_us"),
            ]
            if len(limit) == 2 and limit[0].isdigit():  # "max" and -1 mean no limit
                yield int(limit[0]) / int(limit[1])


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []

"""Where Linux states a container's limits."""

from collections.abc import Iterator
from pathlib import Path


def group_folders(root: Path, controller: str) -> Iterator[Path]:
    """Of our control group and of each one above it, in either version."""
    for line in words_in(root / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")  # version 1 names them
            group = Path(path.lstrip("/"))
            yield from (mount / level for level in (group, *group.parents))


def words_in(*files: Path) -> list[str]:
    """Nothing, unless all of them can be read."""
    try:
        return [word for file in files for word in file.read_text().split()]
    except OSError:
        return []

"""Taking turns on a project, across threads and processes. A killed process lets go by itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from engine.progress import Progress, silent


@contextmanager
def waiting_for(path: Path, progress: Progress = silent) -> Iterator[None]:
    if path.parent.exists() and not os.access(path.parent, os.W_OK):
        yield  # a read-only project can still be read, and each write refuses for itself
        return
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5, poll_interval=0.01)
        except Timeout:
            progress("Waiting for other work on this project")
    try:
        yield
    finally:
        lock.release()

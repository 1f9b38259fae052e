"""Guards round writing to a project's folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError
from engine.projects.store import DATABASE


@contextmanager
def saving(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Could not write to the project in {folder}: {error.strerror or error}. Earlier work is safe."
        ) from error


@contextmanager
def emptied_on_failure(folder: Path) -> Iterator[None]:
    if (folder / DATABASE).exists():
        raise InputError(f"{folder} already holds a project. Open it, or choose another folder.")
    existed = folder.exists()
    # What a killed `create` leaves behind is ours to reuse; anything else is the user's.
    leftovers = ("files", "derived")
    if existed and any(
        not path.name.startswith(".") and path.name not in leftovers for path in folder.iterdir()
    ):
        raise InputError(f"{folder} is not empty. A project needs a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    before = set(folder.iterdir())
    try:
        yield
    except BaseException:
        for path in set(folder.iterdir()) - before if existed else [folder]:
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
        raise

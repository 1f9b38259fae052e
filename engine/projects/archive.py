"""A project as one file: a zip of its database and imported tables. Vectors are made again on opening."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from engine.embedding.catalogue import MODELS
from engine.errors import InputError
from engine.importing.limits import ALWAYS_UNPACKED_BYTES, PACKING_RATIO
from engine.projects.files import table_paths
from engine.projects.library import models_in_use, new_folder
from engine.projects.project import Project
from engine.projects.store import DATABASE, Store
from engine.projects.vetting import vet

SUFFIX = ".keygrove"

# Only these names are unpacked, so an archive cannot write outside its folder.
_MEMBER = re.compile(rf"{re.escape(DATABASE)}|files/[0-9a-f]+/[a-z]+\.parquet")


def pack(project: Project, target: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(target, "w") as archive:
        project.store.copy_to(Path(folder) / DATABASE)
        archive.write(Path(folder) / DATABASE, DATABASE, zipfile.ZIP_DEFLATED)
        for digest in {file.digest for file in Store(Path(folder)).state().files}:
            for path in table_paths(project.folder, digest).values():
                archive.write(path, path.relative_to(project.folder).as_posix())


def unpack(source: Path | IO[bytes], folder: Path | None = None) -> Project:
    """Into a new folder. With none it is an upload to the library, which cannot bring in a model."""
    is_upload = folder is None
    folder = folder or new_folder("opened")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. A project needs a new or empty folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
    try:
        with zipfile.ZipFile(source) as archive:
            members = [member for member in archive.infolist() if _MEMBER.fullmatch(member.filename)]
            if DATABASE not in (member.filename for member in members):
                raise zipfile.BadZipFile
            size = sum(member.file_size for member in members)
            if size > max(ALWAYS_UNPACKED_BYTES, PACKING_RATIO * _length(source)):
                raise zipfile.BadZipFile
            if size > shutil.disk_usage(scratch).free / 2:
                raise InputError("There is not enough free disk space to open this project.")
            archive.extractall(scratch, members)
        model = vet(scratch).settings["model"]
        if is_upload and model not in {choice.id for choice in MODELS} | models_in_use():
            raise InputError(
                f"This project uses a model that is not in use here ({model[:100]!r}). Re-embed it with one "
                f"of {', '.join(choice.name for choice in MODELS)} where it was made, and download it again."
            )
        Project.open(scratch).check()
        if folder.exists():
            folder.rmdir()
        scratch.rename(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"This is not a whole Keygrove project file ({SUFFIX}). Download it again."
        ) from error
    except OSError as error:
        raise InputError(f"Could not open the project file: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return Project.open(folder)


def _length(source: Path | IO[bytes]) -> int:
    return source.stat().st_size if isinstance(source, Path) else source.seek(0, os.SEEK_END)

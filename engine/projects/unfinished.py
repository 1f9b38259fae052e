"""What a job has done so far, kept until it ends so that a killed or cancelled one can carry on.

It lies in the cache folder under the name of the keyword list, because the project's own folder may be
temporary, or removed by the cancellation.
"""

import shutil
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from engine.clustering.arrays import BLOCK
from engine.embedding.model import Model
from engine.folders import cache_folder
from engine.progress import Progress
from engine.projects.locks import waiting_for
from engine.vectors import VectorChunk

_KEPT_FOR = 7 * 24 * 3600  # seconds: long enough to come back after a weekend
_LOCK = "lock"


def job_folder(name: str) -> Path:
    return cache_folder() / "unfinished" / name


@contextmanager
def working_in(folder: Path, progress: Progress) -> Iterator[None]:
    """One process at a time works on a job. Starting one clears away those that were abandoned."""
    for other in folder.parent.glob("*"):
        with suppress(OSError):
            changed = max(path.stat().st_mtime for path in (other, *other.iterdir()))
            if other != folder and time.time() - changed > _KEPT_FOR:
                discard(other)
    folder.mkdir(parents=True, exist_ok=True)
    with waiting_for(folder / _LOCK, progress):
        yield


def discard(folder: Path) -> None:
    """Unless it is in use."""
    if folder.exists():
        with suppress(OSError):
            with FileLock(folder / _LOCK, timeout=0):
                for path in folder.iterdir():
                    if path.name != _LOCK:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
                (folder / _LOCK).unlink()
            folder.rmdir()


def resumed(
    folder: Path,
    model: Model,
    texts: Sequence[str],
    stream: Callable[[Sequence[str]], Generator[VectorChunk, None, None]],
    progress: Progress,
) -> Generator[VectorChunk, None, None]:
    """The chunks that earlier attempts finished, then the rest from `stream`, each saved as it comes."""
    record = np.dtype([("row", "<i4"), ("readable", "<i4"), ("vector", "<f4", model.dimensions)])
    path = folder / f"{model.fingerprint}-{len(texts)}.vectors"
    missing = np.ones(len(texts), bool)
    with working_in(folder, progress), path.open("a+b") as journal:
        saved = path.stat().st_size // record.itemsize
        journal.truncate(saved * record.itemsize)  # a kill can cut the last record short
        journal.seek(0)
        for at in range(0, saved, BLOCK):
            progress("Reading finished chunks", at, saved)
            records = _sound(np.frombuffer(journal.read(BLOCK * record.itemsize), record), missing)
            missing[records["row"]] = False
            vectors = np.ascontiguousarray(records["vector"])
            yield VectorChunk(records["row"].astype(np.int64), vectors, records["readable"] > 0)

        rows = np.flatnonzero(missing)
        with closing(stream([texts[row] for row in rows.tolist()] if saved else texts)) as chunks:
            for chunk in chunks:
                own = rows[chunk.rows]
                journal.write(np.rec.fromarrays([own, chunk.readable, chunk.vectors], record).tobytes())
                journal.flush()
                yield VectorChunk(own, chunk.vectors, chunk.readable)


def _sound(records: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A power cut can leave zeros or rubbish, which is no unit vector. Those rows are embedded again."""
    with np.errstate(all="ignore"):
        whole = np.abs(np.vecdot(records["vector"], records["vector"]) - 1) < 0.01
    records = records[whole & (records["row"] >= 0) & (records["row"] < len(missing))]
    return records[missing[records["row"]]]

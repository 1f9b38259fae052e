"""The sheets of an xlsx, xlsb, xls or ods workbook, read under a cap on memory and time."""

import io
import json
import subprocess
import sys
import threading

import psutil

from engine.errors import InputError
from engine.importing import limits, workbook_worker
from engine.importing.pages import Page

# Measured use is under five times the unpacked size; the base allows for a stray cell a million rows down.
_BASE_MEMORY, _MEMORY_PER_BYTE = 2**30, 12
_BASE_SECONDS, _BYTES_PER_SECOND = 60, 2**20  # a twentieth of the usual pace


def workbook_pages(name: str, data: bytes, unpacked: int) -> list[Page]:
    memory = _BASE_MEMORY + _MEMORY_PER_BYTE * unpacked
    code, output, complaint = _run_worker(data, memory, _BASE_SECONDS + unpacked / _BYTES_PER_SECOND)
    if code == workbook_worker.LOCKED:
        raise InputError(f"{name} is protected by a password. Save a copy without one.")
    if code == workbook_worker.TOO_LARGE or b"memory allocation" in complaint:
        raise InputError(
            f"{name} has a sheet that is too large, or has stray cells far from its table. "
            "Copy the table to a new workbook, or save it as CSV."
        )
    if code:
        raise InputError(f"{name} is damaged, or too large to open. Download it again, or save it as CSV.")
    pages = []
    stream = io.BytesIO(output)
    while about := stream.readline():
        sheet, hidden, width, size = json.loads(about)
        # A CSV opened with the wrong separator lands in one column, so that one is still to be found.
        separator = b"," if width > 1 else None
        pages.append(Page(sheet, stream.read(size), separator=separator, in_workbook=True, hidden=hidden))
    return pages


def _run_worker(data: bytes, memory: int, seconds: float) -> tuple[int, bytes, bytes]:
    command = [sys.executable, "-P", workbook_worker.__file__, str(memory), str(limits.CELLS)]
    finished, stopped = threading.Event(), threading.Event()

    def watch(process: subprocess.Popen) -> None:
        # Windows and macOS do not enforce the worker's own cap.
        for _ in range(int(seconds * 10)):
            if finished.wait(0.1):
                return
            if _resident(process.pid) > memory:
                break
        stopped.set()
        process.kill()

    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        threading.Thread(target=watch, args=(process,), daemon=True).start()
        try:
            output, complaint = process.communicate(data)
        finally:
            finished.set()
            process.kill()
    return workbook_worker.TOO_LARGE if stopped.is_set() else process.returncode, output, complaint


def _resident(pid: int) -> int:
    try:
        process = psutil.Process(pid)  # in a Windows virtual environment, a launcher with one child
        return sum(each.memory_info().rss for each in (process, *process.children()))
    except psutil.Error:
        return 0

"""A Streamlit server of one's own, for tests and benchmarks."""

import contextlib
import http.client
import os
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import psutil

ROOT = Path(__file__).resolve().parents[1]
_HOST = "127.0.0.1"
_START_SECONDS = 120  # generous: a busy two-core machine can take half a minute


class Server:
    """Serves `script` on a free loopback port, with `home` as KEYGROVE_HOME.

    `command` replaces `streamlit run script`, and "{port}" in it stands for the port. The port is kept
    across `stop` and `start`, so an open page reconnects.
    """

    def __init__(
        self,
        script: Path | str | None,
        home: Path,
        cwd: Path | None = None,
        command: Sequence[str | Path] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        with socket.create_server((_HOST, 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.url = f"http://{_HOST}:{self.port}"
        self.home = Path(home)
        self.log = self.home / "server.log"
        self.process: subprocess.Popen[bytes] | None = None
        self._cwd = cwd or ROOT
        command = command or [sys.executable, "-m", "streamlit", "run", str(script)]
        self._command = [str(part).replace("{port}", str(self.port)) for part in command]
        self._environment = {
            "KEYGROVE_HOME": str(self.home),
            "STREAMLIT_SERVER_ADDRESS": _HOST,
            "STREAMLIT_SERVER_PORT": str(self.port),
            "STREAMLIT_SERVER_HEADLESS": "true",
            "STREAMLIT_SERVER_FILE_WATCHER_TYPE": "none",
            "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
            **(environment or {}),
        }

    def start(self) -> Self:
        self.home.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self._cwd,
                env=os.environ | self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The server did not start:\n{self.log.read_text(errors='replace')}")
            time.sleep(0.1)
        return self

    def stop(self) -> None:
        """Ask it to end, and insist after a few seconds."""
        self._end(grace=5)

    def kill(self) -> None:
        """End it with no warning, as a crash would."""
        self._end(grace=0)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _answers(self) -> bool:
        with contextlib.closing(http.client.HTTPConnection(_HOST, self.port, timeout=2)) as connection:
            try:
                connection.request("GET", "/_stcore/health")
                return connection.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                return False

    def _end(self, grace: float) -> None:
        process, self.process = self.process, None
        if process is None or process.poll() is not None:
            return
        workers = psutil.Process(process.pid).children(recursive=True)
        if grace:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(grace)
        process.kill()
        process.wait()
        for worker in workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()

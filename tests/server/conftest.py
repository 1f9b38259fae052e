import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.analyst import PATIENCE
from tests.chromium import launch
from tests.server.visitor import PASSWORD
from tests.streamlit_server import Server

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """`keygrove serve` with a password, on loopback."""
    home = tmp_path_factory.mktemp("guarded")
    (home / "password").write_text(f"{PASSWORD}\n")
    flags = ["--port", "{port}", "--password-file", home / "password"]
    with Server(None, home, command=[sys.executable, "-m", "keygrove", "serve", *flags]) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="session")
def cut_off():
    """Put before a command, it runs that in a network namespace that has only loopback."""
    prefix = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a network namespace")
    return prefix

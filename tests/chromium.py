"""Headless Chromium for tests and benchmarks."""

import shutil

from playwright.sync_api import Browser, Playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")

# Chromium calls home for updates, suggestions and metrics unless told not to.
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


def launch(playwright: Playwright, gl: bool = False) -> Browser:
    """The Chromium on PATH, or else Playwright's own. Without a GPU, GL is emulated, at a high cost."""
    installed = next(filter(None, map(shutil.which, _NAMES)), None)
    return playwright.chromium.launch(
        executable_path=installed, args=_QUIET if gl else (*_QUIET, "--disable-gpu")
    )

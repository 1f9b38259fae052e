import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.analyst import PATIENCE, Analyst
from tests.chromium import launch
from tests.streamlit_server import ROOT, Server

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(ROOT / "app.py", tmp_path_factory.mktemp("dashboard")) as running:
        yield running


@pytest.fixture(scope="module")
def window():
    """Shared, so that Streamlit's scripts come from the browser's cache."""
    with sync_playwright() as playwright:
        yield launch(playwright).new_context(viewport={"width": 1366, "height": 768})


@pytest.fixture
def analyst(window, server):
    """On the first screen. No test may cause a traceback, a script error or a request to another host."""
    with window.new_page() as page:
        faults = []
        logged = len(server.log.read_text())
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: is_ours(sent.url, server) or faults.append(sent.url))
        page.goto(server.url)
        yield Analyst(page)
        assert faults == []
        assert "Traceback" not in server.log.read_text()[logged:]


def is_ours(url, server):
    return url.startswith((server.url, "data:", "blob:"))

"""Time from a new threshold to a redrawn map: ours against st.slider with st.plotly_chart.

python -m benchmarks.redraw --points 100000
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import ROOT, print_table
from tests.chromium import launch
from tests.streamlit_server import Server

_PATIENCE_MS = 600_000

# Every step changes the threshold. It ends when the page has had a frame's turn after drawing it.
_OURS = """async (steps) => {
  const map = document.querySelector('[data-testid=map]');
  const slider = document.querySelector('input[type=range]');
  const times = [];
  for (let step = 0; step < steps; step++) {
    const painted = new Promise((resolve) => {
      const watcher = new MutationObserver(() => {
        if (Number(map.dataset.threshold) === slider.valueAsNumber) resolve(watcher.disconnect());
      });
      watcher.observe(map, { attributeFilter: ['data-clusters'] });
    });
    const started = performance.now();
    slider.value = 0.5 + (step % 41) / 100;
    slider.dispatchEvent(new Event('input'));
    await painted;
    times.push(performance.now() - started);
  }
  return times;
}"""

_WATCH_PEER = """(title) => {
  addEventListener('keydown', () => (window.started = performance.now()), { once: true, capture: true });
  window.redrawn = new Promise((resolve) => {
    const look = () => {
      if (document.querySelector('.gtitle')?.textContent !== title) return requestAnimationFrame(look);
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - window.started)));
    };
    look();
  });
}"""


def time_ours(page: Page, steps: int) -> list[float]:
    page.wait_for_selector("[data-testid=map][data-clusters]")
    page.evaluate(_OURS, 5)  # both sides are warm before they are timed
    times: list[float] = page.evaluate(_OURS, steps)
    return times


def time_peer(page: Page, steps: int) -> list[float]:
    page.wait_for_selector(".gtitle")
    if page.locator(".no-webgl").count():
        raise SystemExit("This Chromium has no WebGL, so the peer draws nothing.")
    times = []
    for step in range(steps + 1):
        page.evaluate(_WATCH_PEER, f"{0.71 + step / 100:.2f}")
        page.get_by_role("slider").press("ArrowRight")
        times.append(page.evaluate("window.redrawn"))
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument(
        "--peer-steps", type=int, default=5, choices=range(26), metavar="0-25", help="0 skips the peer"
    )
    options = parser.parse_args()
    sides = [("Keygrove", time_ours, 123), ("st.slider + st.plotly_chart", time_peer, options.peer_steps)]
    times = {}
    with (
        tempfile.TemporaryDirectory() as home,
        Server(ROOT / "benchmarks" / "redraw_app.py", Path(home)) as server,
        sync_playwright() as playwright,
        launch(playwright, gl=True) as browser,
    ):
        for name, timer, steps in sides:
            if steps:
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.set_default_timeout(_PATIENCE_MS)
                page.goto(f"{server.url}/?points={options.points}&peer={int(timer is time_peer)}")
                times[name] = timer(page, steps)
                page.close()
    ours = statistics.mean(times["Keygrove"])
    print_table(
        [f"{options.points:,} points", "Mean ms", "Slowest ms", "Frames a second", "Time against ours"],
        [
            [name, f"{mean:,.1f}", f"{max(each):,.0f}", f"{1000 / mean:.2f}", f"{mean / ours:.0f}×"]
            for name, each in times.items()
            for mean in [statistics.mean(each)]
        ],
    )


if __name__ == "__main__":
    main()

"""How soon the page is usable in headless Chromium, with nothing cached and no graphics card.

Only the first visitor waits for the map to be laid out. A change of mode is timed from the start of
the request that causes it until it is on the screen, and a frame while the whole city is moved.
"""

import json
import math
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from modewatch.simulators.planted_feeds import MONDAY, PEAKS, SIDES, plant, write_feed
from modewatch.streaming.ticks import Ticks

from .data import COMMAND, markdown

SIZES = (36, 2000, 10_000)
TICK_S, BLOCK_M, VISITS, CHANGES = 60, 250, 5, 6

WATCH = """
window.seen = {};
const note = (key) => requestAnimationFrame(() => setTimeout(() => (seen[key] ??= Date.now())));
new MutationObserver(() => {
  const mode = document.querySelector("#mode .badge")?.textContent;
  if (mode && document.querySelector("#map")?.dataset.drawn) note("usable");
  if (mode !== window.shown) note("changed");
  window.shown = mode;
}).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
"""
DRAG = """async () => {
  const [map, frames] = [document.getElementById("traffic"), 30];
  const began = performance.now();
  for (let n = 0; n < frames; n++) {
    map.dispatchEvent(new KeyboardEvent("keydown", { key: n % 2 ? "ArrowLeft" : "ArrowRight" }));
    await new Promise(requestAnimationFrame);
  }
  return (performance.now() - began) / frames;
}"""


def learn_city(folder: Path, size: int) -> Path:
    side, rng = math.ceil(math.sqrt(size)), np.random.default_rng(0)
    degrees = (
        np.column_stack(np.divmod(range(size), side)) + rng.uniform(-0.2, 0.2, (size, 2))
    ) * (BLOCK_M / 111_195)
    nodes = (f"J{n},{lat:.6f},{lon:.6f}\n" for n, (lat, lon) in enumerate(degrees))
    pairs = [(n, n + 1) for n in range(size - 1) if (n + 1) % side]
    pairs += [(n, n + side) for n in range(size - side)]
    (folder / "nodes.csv").write_text("id,lat,lon\n" + "".join(nodes))
    (folder / "links.csv").write_text("from,to\n" + "".join(f"J{a},J{b}\n" for a, b in pairs))
    plan = [(name, 30) for name in 2 * [*PEAKS]]
    ticks = plant(PEAKS, plan, seed=1, intersections=size, tick_s=TICK_S).ticks
    write_feed(folder / "feed.csv", ticks, TICK_S)
    network = "--network", "links.csv", "--nodes", "nodes.csv", "--zones", str(min(side // 2, 12))
    command = COMMAND, "learn", "feed.csv", "--state", "state", *network
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "state"


@contextmanager
def serving(state: Path) -> Iterator[httpx.Client]:
    command = COMMAND, "serve", "--state", state, "--freeze", "--simulated", "--port", "0"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(m[0] for line in process.stderr or () if (m := re.search(r"http\S+", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield client
        finally:
            process.kill()


def bodies(ticks: Ticks) -> Iterator[str]:
    """Each tick as JSON Lines."""
    for number, values in zip(ticks.numbers.tolist(), ticks.values, strict=True):
        when = datetime.fromtimestamp(number * TICK_S, UTC).isoformat()
        rows = enumerate(values.astype(float).round(1).reshape(-1, len(SIDES)).tolist())
        yield "\n".join(
            json.dumps(
                {
                    "time": when,
                    "intersection": f"J{n}",
                    "queues": dict(zip(SIDES, row, strict=True)),
                }
            )
            for n, row in rows
        )


def seen_s(page: Page, key: str) -> float:
    """When it was first on the screen, in epoch seconds."""
    while not (time_ms := page.evaluate("key => seen[key]", key)):
        page.wait_for_timeout(100)
    return float(time_ms) / 1000


def measure(browser: Browser, state: Path, size: int) -> list[str]:
    plan = [([*PEAKS][n % len(PEAKS)], 8) for n in range(CHANGES + 1)]
    live = plant(PEAKS, plan, seed=2, intersections=size, tick_s=TICK_S, start=MONDAY + 86400).ticks
    with serving(state) as client:
        for body in bodies(live[:6]):
            client.post("/api/v1/readings", content=body).raise_for_status()
        usable_s = []
        for _ in range(VISITS):
            for context in browser.contexts:
                context.close()
            page = browser.new_page(viewport={"width": 1920, "height": 1080})
            page.add_init_script(WATCH)
            page.wait_for_timeout(3000)  # the browser's own window is still starting
            began = time.time()
            page.goto(str(client.base_url), wait_until="commit")
            usable_s.append(seen_s(page, "usable") - began)
        frame_ms = page.evaluate(DRAG)

        shown_s, request_s, mode = [], [], client.get("/api/v1/status").json()["network"]["mode"]
        for body in bodies(live[6:]):
            page.wait_for_timeout(600)
            page.evaluate("delete seen.changed")
            began = time.time()
            took = client.post("/api/v1/readings", content=body).raise_for_status().elapsed
            before, mode = mode, client.get("/api/v1/status").json()["network"]["mode"]
            if mode != before:
                shown_s.append(seen_s(page, "changed") - began)
                request_s.append(took.total_seconds())
        page.close()
    return [
        f"{size:,}",
        f"{usable_s[0]:.2f} s",
        f"{statistics.median(usable_s[1:]):.2f} s",
        f"{statistics.median(shown_s):.2f} s",
        f"{max(shown_s):.2f} s of {len(shown_s)}",
        f"{statistics.median(request_s):.2f} s",
        f"{frame_ms:.0f} ms",
    ]


def main() -> None:
    rows = []
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                rows.append(measure(browser, learn_city(Path(folder), size), size))
    header = "Intersections", "Usable, first visit", "Usable, later", "A change, median"
    markdown((*header, "A change, slowest", "Its request", "A frame"), rows)


if __name__ == "__main__":
    main()

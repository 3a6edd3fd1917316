"""What the page shows when something is missing, old or broken."""

import threading
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from modewatch.streaming.limits import Outcomes
from modewatch.streaming.ticks import Ticks
from tests.services.town import NETWORK, TODAY, at, found, opened

UNPLACED = replace(NETWORK, nodes=tuple(node._replace(position=None) for node in NETWORK.nodes))


@pytest.mark.parametrize("network", [None, UNPLACED], ids=["no network", "no coordinates"])
def test_a_new_site_without_a_map_waits_then_learns(tmp_path, watched, network):
    folder = found(tmp_path, network=network, past=None)
    with opened(folder) as town, town.served() as url, watched(url) as page:
        expect(page.locator("#state")).to_have_text("Waiting for readings")
        for tab, words in (("Modes", "too little"), ("Log", "Nothing"), ("Controls", "no zones")):
            page.locator("#tabs").get_by_text(tab).click()
            expect(page.locator(f"#{tab.lower()}-view")).to_contain_text(words)
        page.keyboard.press("Escape")
        town.run_until(at(0, 10))
        expect(page.locator("#facts")).to_contain_text("too little history")
        expect(page.locator("#facts")).not_to_contain_text("Confidence")
        expect(page.locator(".tile")).to_have_count(6)
        expect(page.locator("#map")).to_be_hidden()
        page.locator(".tile").first.click()
        expect(page.locator(".approach .chart")).to_have_count(4)


def test_a_silent_feed_shows_no_mode_no_queue_and_no_all_clear(wall, town):
    expect(wall.locator("#heaviest .row")).not_to_have_count(0)
    town.show(stale=True)
    expect(wall.locator("#state")).to_have_text("Feed silent")
    expect(wall.locator("#mode")).to_contain_text("No data")
    expect(wall.locator("#heaviest .row, #forecast .row, .why")).to_have_count(0)
    expect(wall.locator("#attention")).to_contain_text("Not known")


def test_old_readings_are_not_live_whatever_the_browsers_clock(town_folder, page, watched):
    page.clock.set_fixed_time(at(7))
    with opened(town_folder, replay=False) as town, town.served() as url, watched(url):
        town.run_until(at(7))
        expect(page.locator("#state")).to_have_text("Behind")
        expect(page.locator("#crumbs mark")).to_have_text("Last known")
        expect(page.locator("#attention")).to_contain_text("Not known")
        now = int(time.time()) // 60
        fresh = Ticks(
            TODAY.numbers[:3] - TODAY.numbers[3] + now, TODAY.approaches, TODAY.values[:3]
        )
        town.pipeline.feed(fresh, Outcomes())
        town.show()
        expect(page.locator("#state")).to_have_text("Live")


def test_a_hung_service_shows_as_disconnected_though_its_connection_is_open(page, town):
    hung, thawed, status = threading.Event(), threading.Event(), town.status_builder.status()
    page.clock.install()
    with town.served() as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Replay")
        town.status_builder.status = lambda: hung.set() or (thawed.wait() and status)
        try:
            hung.wait()
            page.clock.fast_forward(7000)
            expect(page.locator("#state")).to_have_text("Disconnected")
        finally:
            thawed.set()
        expect(page.locator("#state")).to_have_text("Replay")


def test_a_finished_replay_says_so_even_after_its_process_has_gone(page, town):
    with town.served() as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Replay")
        town.show(finished=True)
    page.wait_for_event("requestfailed")
    expect(page.locator("#state")).to_have_text("Replay finished")


def test_an_address_that_names_nothing_shows_the_wall(wall):
    for address in ("nowhere?at=soon", "wall?at=9999999999", "wall?at=1"):
        wall.evaluate("address => (location.hash = address)", address)
        expected = "Not recorded" if address.endswith("=1") else "M2"
        expect(wall.locator("#mode")).to_contain_text(expected)

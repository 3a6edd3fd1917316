"""What the wall says is so, and stays in reach on a phone and by keyboard."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from modewatch.streaming.edits import MuteDetector, RenameMode, RenameZone, make_edit
from modewatch.streaming.ticks import Approach, Ticks
from tests.services.town import NETWORK, TODAY, at

CUT_OFF = """() => [...document.querySelectorAll("bdi, small, h1, h2")]
  .filter((e) => e.checkVisibility() && !e.closest(".stay, [inert]"))
  .filter((e) => e.clientWidth && e.scrollWidth > e.clientWidth + 1).map((e) => e.textContent)"""
PHONE = {"width": 390, "height": 844}


def go(page, address):
    page.evaluate("address => (location.hash = address)", address)


def test_a_muted_detector_leaves_the_longest_queues_at_once(wall, town):
    first = wall.locator("#heaviest .row").first
    place = first.get_attribute("href").removeprefix("#wall?intersection=")
    make_edit(town.folder, MuteDetector(intersection=place, until=at(24)), by="t")
    town.show()
    expect(wall.locator(f"#heaviest .row[href$='={place}']")).to_have_count(0)


def test_no_data_beside_detectors_that_report_does_not_blame_their_number(wall, town):
    ids = tuple(Approach(a.intersection, a.name.upper()) for a in TODAY.approaches)
    town.run_until(at(7, 10), replace(TODAY, approaches=ids))
    expect(wall.locator("#mode")).to_contain_text("No data")
    expect(wall.locator("#facts")).to_contain_text("Detectors are reporting")


def test_a_past_that_cannot_be_loaded_is_not_shown_as_the_present(town, watched):
    with town.served() as url, watched(url, excused=["500"]) as page:
        expect(page.locator("#mode")).to_contain_text("M2")
        page.route(re.compile(r"moment\?at"), lambda route: route.fulfill(status=500))
        go(page, f"wall?at={at(3)}")
        expect(page.locator("#mode")).to_have_text("Not available")
        expect(page.locator("#state")).to_have_text("History")
        expect(page.locator("#attention")).not_to_contain_text("All clear")
        page.unroute_all()
        expect(page.locator("#mode")).to_contain_text("M1")


def test_a_bookmark_to_a_place_that_is_no_more_says_so(wall):
    for address, words in (("zone=Z9", "No zone Z9 now"), ("intersection=x", "No intersection x")):
        go(wall, f"wall?{address}")
        expect(wall.locator("#mode")).to_contain_text(words)


def test_an_incident_that_has_ended_stays_in_sight_and_leads_back_to_its_time(wall, town):
    town.block(at(6, 20), at(6, 50))
    expect(wall.locator("#attention")).to_contain_text("Incident over, 06:16 to 06:50")
    wall.locator("#attention .ended").click()
    expect(wall.locator(".alert.incident")).to_contain_text("High St / Mid Ave")


def test_the_log_is_narrowed_to_a_place_and_a_date(wall, town):
    town.block(at(6, 20), at(6, 50))
    go(wall, "log")
    entries = wall.locator(".entry")
    expect(entries.filter(has_text="Network").first).to_be_visible()
    wall.locator("#log-place").select_option(label="High St / Mid Ave")
    expect(entries).to_have_count(2)
    zone = town.pipeline.in_force.zoning.zone_of["J4"]
    wall.locator("#log-place").select_option(f'{{"zone":"{zone}"}}')
    expect(entries.filter(has_text=f"{zone}.M2").first).to_be_visible()
    expect(entries.filter(has_text="Incident")).to_have_count(2)
    wall.get_by_label("Date").fill("2026-03-03")
    expect(wall.locator("#entries")).to_contain_text("Nothing of this kind has happened there")
    wall.get_by_label("Date").fill("2026-03-04")
    expect(entries.filter(has_text="Incident")).to_have_count(2)


def test_the_page_says_who_is_signed_in_and_when_their_token_is_refused(browser, town):
    with browser.new_context(http_credentials={"username": "ann", "password": "old"}) as context:
        page = context.new_page()
        with town.served(MODEWATCH_TOKEN="old") as url:
            page.goto(url)
            expect(page.locator("#user")).to_have_text("Signed in as ann")
        with town.served(int(url.rpartition(":")[2]), MODEWATCH_TOKEN="new"):
            expect(page.locator("#state")).to_have_text("Token refused")


@pytest.mark.parametrize("size", [(1920, 1080), (1366, 768), (390, 844)])
def test_no_long_name_is_cut_off(town, watched, page, size):
    long = "Warrigal Road / South Eastern Arterial on-ramp"
    nodes = tuple(node._replace(name=f"{long} {node.id}") for node in NETWORK.nodes)
    town.store.save(replace(NETWORK, nodes=nodes))
    town.show()
    for mode in ("M1", "M2", "M3", "Z1.M2"):
        name = f"Weekday morning and late evening peak {mode}"
        make_edit(town.folder, RenameMode(mode=mode, name=name), by="t")
    make_edit(town.folder, RenameZone(zone="Z1", name=f"Around {long}"), by="t")
    town.block(at(6, 55))
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    with town.served() as url, watched(url):
        for view, shown in (("wall", ".key .label"), ("modes", ".card"), ("log", ".entry")):
            go(page, view)
            expect(page.locator(shown).first).to_be_visible()
            assert page.evaluate(CUT_OFF) == []
            assert page.evaluate("document.documentElement.scrollWidth") == size[0]
        parts = page.locator(".entry").first.locator("> *").all()
        left, right = (part.bounding_box() for part in parts[-2:])
        assert left["x"] + left["width"] <= right["x"] or left["y"] + left["height"] <= right["y"]


def test_a_map_without_streets_names_its_intersections(town, watched):
    town.store.save(replace(NETWORK, nodes=tuple(n._replace(name=None) for n in NETWORK.nodes)))
    town.show()
    with town.served() as url, watched(url) as page:
        expect(page.locator("#ground")).to_have_attribute("data-names", "6")


def test_on_a_phone_one_finger_scrolls_the_page_and_two_zoom_the_map(browser, town):
    def swipe(*fingers):
        for step in range(8):
            points = [{"x": x + dx * step, "y": y + dy * step} for x, y, dx, dy in fingers]
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    with town.served() as url, browser.new_context(viewport=PHONE, has_touch=True) as context:
        (page := context.new_page()).goto(url)
        touch, ruler = context.new_cdp_session(page), page.locator(".ruler")
        page.locator("#map").scroll_into_view_if_needed()
        before, box = ruler.inner_text(), page.locator("#map").bounding_box()
        y = box["y"] + box["height"] / 2
        swipe((180, y, -20, 0), (210, y, 20, 0))
        expect(ruler).not_to_have_text(before)
        top = page.evaluate("scrollY")
        swipe((200, y, 0, -20))
        page.wait_for_function("top => scrollY > top", arg=top)


def test_the_focus_follows_its_row_in_a_new_ranking_and_never_lands_out_of_sight(wall, town):
    wall.set_viewport_size({"width": 1440, "height": 500})
    rows = wall.locator("#heaviest .row")
    expect(rows.last).to_have_attribute("inert", "")
    wall.set_viewport_size({"width": 1440, "height": 1400})
    expect(rows.last).not_to_have_attribute("inert", "")
    last = rows.last.get_attribute("href")
    rows.last.focus()
    values = TODAY.values.copy()
    values[:, [last.endswith(a.intersection) for a in TODAY.approaches]] *= np.float32(6)
    town.run_until(at(7, 5), Ticks(TODAY.numbers, TODAY.approaches, values))
    expect(rows.first).to_have_attribute("href", last)
    expect(rows.first).to_be_focused()

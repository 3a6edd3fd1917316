import threading

import pytest
from playwright.sync_api import expect

from tests.services.stub_source import StubSource, at, mode, stay, verdict

expect.set_options(timeout=30_000)


@pytest.fixture
def source():
    return StubSource()


@pytest.fixture
def live(page, source):
    """The open page. It must log no error, and ask nothing of any other server."""
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    with source.served() as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Live")
        yield page
        assert errors == []
        assert all(request.startswith(url) for request in requests)


def colours(page, mode_id):
    badges = page.locator(".badge", has_text=mode_id)
    return set(badges.evaluate_all("all => all.map(b => getComputedStyle(b).backgroundColor)"))


def test_the_page_shows_the_status_in_the_sites_time_zone(live):
    expect(live.locator("#mode")).to_contain_text("Midday")
    expect(live.locator("#clock b")).to_have_text("15:30")  # 10:00 UTC in India
    expect(live.locator("#facts dd")).to_contain_text(["14:45for 45 min", "97%", "90%"])
    expect(live.locator("#forecast tr").last).to_have_text("in 60 minM3Heavy around J3_440%")
    expect(live.locator("#modes tbody tr")).to_have_count(3)
    expect(live.locator("#intersections bdi")).to_have_text(["Free", "Saturated", "No data"])
    expect(live.locator("#intersections .figure")).to_have_text(["20", "4", "1"])
    from_m1 = live.locator("#transitions tbody tr").first
    expect(from_m1.locator("td")).to_have_text(["", "75%×3", "25%×1"])


def test_a_stay_is_drawn_where_it_happened(live):
    lane = live.locator(".lane").first.bounding_box()
    bar = live.get_by_title("Morning peak from 12:30 to 13:30").bounding_box()
    second_hour_of_four = pytest.approx((0.25, 0.25), abs=0.005)
    placed = (bar["x"] - lane["x"]) / lane["width"], bar["width"] / lane["width"]
    assert placed == second_hour_of_four


def test_a_change_is_pushed_and_each_mode_keeps_its_one_colour(live, source):
    before = colours(live, "M3")
    assert len(before) == 1
    assert before != colours(live, "M2")
    source.change(network=verdict("M3"), modes=[mode("M3", "Heavy around J3_4")])
    expect(live.locator("#mode")).to_contain_text("Heavy around J3_4")
    assert colours(live, "M3") == before


def test_a_name_stays_text(live, source):
    name = "<img src=x onerror=alert(1)>"
    source.change(network=verdict("M2", name), modes=[mode("M2", name)])
    for panel in ("#mode", "#modes", "#timeline"):
        expect(live.locator(panel)).to_contain_text(name)
    expect(live.locator("main img")).to_have_count(0)


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("learning", "too little history"),
        ("unknown", "fits none of the modes"),
        ("no_data", "Too few detectors"),
    ],
)
def test_having_no_mode_is_explained(live, source, reason, words):
    source.change(network=verdict(reason), forecast=[], timeline=[stay(at(10), None, reason)])
    expect(live.locator("#facts")).to_contain_text(words)
    expect(live.locator("#facts")).not_to_contain_text("Confidence")


def test_a_silent_feed_is_not_shown_as_live(live, source):
    source.change(stale=True, network=verdict("no_data"))
    expect(live.locator("#state")).to_have_text("Feed silent")


def test_a_service_without_readings_says_that_it_waits(live, source):
    empty = {"modes": [], "timeline": [], "transitions": [], "forecast": [], "intersections": {}}
    source.change(time=None, network=verdict("learning", since=None), **empty)
    expect(live.locator("#state")).to_have_text("Waiting for readings")
    expect(live.locator("#clock")).to_be_empty()


def test_a_stopped_service_shows_as_disconnected_and_the_page_recovers(page, source):
    with source.served() as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Live")
    expect(page.locator("#state")).to_have_text("Disconnected")
    expect(page.locator("#now-title")).to_have_text("Last known mode")
    source.change(network=verdict("M1"))
    with source.served(port=int(url.rpartition(":")[2])):
        expect(page.locator("#state")).to_have_text("Live")
        expect(page.locator("#mode")).to_contain_text("Morning peak")


def test_a_hung_service_shows_as_disconnected_though_its_connection_is_open(live, source):
    thawed = threading.Event()
    source.status = lambda: thawed.wait() and source.current
    try:
        expect(live.locator("#state")).to_have_text("Disconnected")
    finally:
        thawed.set()
    expect(live.locator("#state")).to_have_text("Live")


def test_a_finished_replay_says_so_even_after_its_process_has_gone(page, source):
    with source.served() as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Live")
        source.change(finished=True)
    page.wait_for_event("requestfailed")
    expect(page.locator("#state")).to_have_text("Replay finished")


def test_a_browser_signs_in_with_the_token_as_its_password(browser, source):
    credentials = {"username": "wall", "password": "s3cret:word"}
    with (
        source.served(token="s3cret:word") as url,
        browser.new_context(http_credentials=credentials) as context,
    ):
        page = context.new_page()
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Live")

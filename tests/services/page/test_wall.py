"""The wall in Chromium, over the real engine."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from modewatch.services.report.page import render
from modewatch.services.report.period import Period
from modewatch.services.views.colours import colour_of
from modewatch.streaming.store.checkpoints import Communities
from modewatch.streaming.ticks import Ticks
from tests.services.running import until
from tests.services.town import TODAY, at

INKED = """([id, rgb]) => {
  const canvas = document.getElementById(id);
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const box = [Infinity, Infinity, -1, -1];
  for (let n = 0; n < data.length; n += 4) {
    if (data[n + 3] < 40 || rgb.some((value, k) => Math.abs(data[n + k] - value) > 4)) continue;
    const [x, y] = [(n / 4) % canvas.width, Math.floor(n / 4 / canvas.width)];
    [box[0], box[1]] = [Math.min(box[0], x), Math.min(box[1], y)];
    [box[2], box[3]] = [Math.max(box[2], x), Math.max(box[3], y)];
  }
  return box[2] < 0 ? null : box;
}"""


def inked(page, canvas, colour):
    """Waits for pixels of a colour, and gives their left, top, right and bottom."""
    return until(lambda: page.evaluate(INKED, [canvas, [*bytes.fromhex(colour[1:])]]), timeout_s=60)


def test_the_wall_answers_what_since_when_why_and_what_next_on_the_sites_clock(wall):
    expect(wall.locator("#mode .badge")).to_have_text("M2")
    expect(wall.locator("#clock b")).to_have_text("07:00")
    expect(wall.locator(".normality")).to_have_text("Usual for a Wednesday at 07:00")
    expect(wall.locator("#facts dd")).to_contain_text(["06:0", "5", "9", "100%"])
    window = re.compile(r"Window\d+ (min|s)μ\d+ mσ\d+ mδ[+−]\d+\.\d/minτ-?0\.\d\d")
    expect(wall.locator("p.window")).to_have_text(window)
    expect(wall.locator(".why .row")).to_have_count(3)
    driver = re.compile(r"[Ff]rom the .*\d+ → \d+ m\d+ at the change")
    expect(wall.locator(".why .row").first).to_contain_text(driver)
    expect(wall.locator("#forecast .badge")).to_have_text(["M2"] * 3)
    expect(wall.locator("#zones .row")).to_have_count(2)
    expect(wall.locator("#attention")).to_contain_text("All clear")

    band = wall.locator(".usual .band").bounding_box()
    peak = wall.locator(".usual .stay", has_text="M2").bounding_box()
    placed = (peak["x"] - band["x"]) / band["width"], peak["width"] / band["width"]
    assert placed == pytest.approx((6 / 24, 4 / 24), abs=0.01)
    assert wall.evaluate("(m => m.scrollHeight <= m.clientHeight)(document.querySelector('main'))")


def test_a_mode_has_one_colour_in_every_view_and_theme(wall, town):
    inked(wall, "ground", colour_of(town.status_builder.status().zones[0].mode))
    colours = set()
    for step, view in (("#theme", "wall"), ("text=Modes", "modes"), ("#tabs >> text=Log", "log")):
        wall.locator(step).first.click()
        badges = wall.locator(f"#{view}-view .badge", has_text=re.compile("^M2$"))
        expect(badges.first).to_be_visible()
        colours |= {*badges.evaluate_all("all => all.map(b => getComputedStyle(b).background)")}
    (colour,) = colours
    assert colour.startswith(f"rgb{(*bytes.fromhex(colour_of('M2')[1:]),)}")
    wall.reload()
    expect(wall.locator("html")).to_have_attribute("data-theme", "dark")


def test_an_incident_is_listed_and_its_queue_is_drawn_on_its_approach(wall, town):
    values = TODAY.values.copy()
    values[420:, TODAY.approaches.index(("J4", "west"))] = 150
    town.run_until(at(7, 1), Ticks(TODAY.numbers, TODAY.approaches, values))
    town.block(at(7, 1))
    alert = wall.locator(".alert.incident")
    expect(alert).to_contain_text("since 06:57High St / Mid AveHigh St from the west · 150 m")
    expect(wall).to_have_title(re.compile("^▲"))
    expect(wall.locator("#map")).to_have_attribute("data-drawn", re.compile("07:01"))
    left, top, right, bottom = inked(wall, "traffic", "#cf1f2e")
    pin, ground = (wall.locator(s).bounding_box() for s in (".pin.incident", "#ground"))
    assert right == pytest.approx(pin["x"] + pin["width"] / 2 - ground["x"], abs=12)
    ruler_m = int(wall.locator(".ruler").inner_text().split()[0])
    px_per_m = wall.locator(".ruler i").bounding_box()["width"] / ruler_m
    assert (right - left - (bottom - top)) / px_per_m == pytest.approx(150, abs=5)
    alert.click()
    expect(wall.locator("#crumbs a").last).to_have_text("High St / Mid Ave")
    wall.keyboard.press("4")
    expect(wall.locator("#elsewhere")).to_have_text("1 incident now")


def test_a_feed_that_cannot_show_an_incident_is_not_all_clear(wall, town, monkeypatch):
    monkeypatch.setattr("modewatch.models.incidents.watch.LONGEST_TICK_S", 30)
    town.show()
    expect(wall.locator("#attention")).to_contain_text("Incidents cannot be seen in this feed")


def test_anomalies_are_ranked_marked_and_logged(wall, town):
    for id_, observed, deviation in (("J0", 90, 5.0), ("J4", 2, -9.0), (None, 60, 6.0)):
        place = ("intersection", id_) if id_ else ("network", "network")
        found = {"intersection": id_, "approach": id_ and "west", "measure": "queue_m"}
        size = {"observed": observed, "expected": 30, "deviation": deviation}
        town.announce("anomaly_started", at(7), *place, **found, **size, began_at=at(6, 30))
    expect(wall.locator(".alert.anomaly")).to_contain_text(
        [
            "Far below expectedsince 06:30High St / Mid Ave",
            "The whole siteAt first, on average: 60 m, expected 30",
            "Low St / West Ave",
        ]
    )
    expect(wall.locator(".pin.anomaly")).to_have_count(2)
    assert "modewatch_anomalies 3.0" in wall.request.get(wall.url.split("#")[0] + "metrics").text()
    wall.keyboard.press("3")
    expect(wall.locator(".entry", has_text="expected 30")).to_have_count(3)


def test_a_cabinets_outage_is_one_item(wall, town):
    for approach in ("north", "east", "south", "west"):
        fault = {"intersection": "J4", "approach": approach, "fault": "missing"}
        town.announce("detector_fault", at(7), "intersection", "J4", **fault)
    told = "Detectors silentsince 07:00High St / Mid Ave4 approaches"
    expect(wall.locator(".alert.fault")).to_have_text([told])


def test_unusual_modes_and_faults_need_attention(wall, town):
    details = {"mode": "M2", "name": "", "previous": "M1", "usual": "M3", "probability": 0.01}
    details |= {"usual_name": "", "began_at": at(7)}
    town.announce("unusual_started", at(7), "network", "network", reason="time", **details)
    usual = next(mode.name for mode in town.status_builder.status().modes if mode.id == "M3")
    expect(wall.locator(".normality")).to_have_text(f"Unusual: {usual} is usual now")
    for count, id_ in enumerate(("J0", "J1", "J2", "J3"), 1):
        fault = {"intersection": id_, "approach": "east", "fault": "stuck_at_zero"}
        town.announce("detector_fault", at(7), "intersection", id_, **fault)
        expect(wall.locator(".pin.fault")).to_have_count(count)
    wall.locator(".alert.fault", has_text="4 stuck at zero").click()
    rows = ["Stuck at zero since 07:00"] * 4 + ["Detector stuck at zero"] * 4
    expect(wall.locator(".entry")).to_contain_text(rows)


def test_the_pointer_drills_down_on_the_map_and_scrubs_back(wall, town):
    town.block(at(3), at(3, 30))
    ground = wall.locator("#ground").bounding_box()
    wall.mouse.click(ground["x"] + 0.3 * ground["width"], ground["y"] + 0.5 * ground["height"])
    expect(wall.locator("#mode .badge")).to_have_text(re.compile(r"Z\d\.M\d"))
    wall.locator("#inside a.row").first.click()
    expect(wall.locator(".approach .chart")).to_have_count(4)
    wall.locator("#crumbs a", has_text="Network").click()
    expect(wall.locator(".usual")).to_be_visible()

    slider = wall.locator("#scrubber")
    slider.click(position={"x": slider.bounding_box()["width"] * 3.25 / 24, "y": 40})
    expect(wall.locator("#state")).to_have_text("History")
    expect(wall.locator("#clock b")).to_contain_text("03:1")
    expect(wall.locator("#mode .badge")).to_have_text("M1")
    expect(wall.locator(".alert.incident")).to_be_visible()
    expect(wall.locator("#forecast")).to_be_hidden()
    wall.get_by_label("The day before").click()
    expect(wall.locator("#clock")).to_contain_text("Tue")
    expect(wall.locator("#attention")).to_contain_text("Nothing was being watched")
    wall.get_by_text("Back to now").click()
    expect(wall.locator("#mode .badge")).to_have_text("M2")


def test_the_keyboard_alone_reaches_places_times_and_views(wall, town):
    press = wall.keyboard.press
    press("/")
    wall.keyboard.type("high east")
    press("Enter")
    expect(wall.locator("#crumbs a").last).to_have_text("High St / East Ave")
    for depth in (2, 1):
        press("Escape")
        expect(wall.locator("#crumbs a")).to_have_count(depth)

    expect(wall.locator(".usual")).to_be_visible()
    for _ in range(60):
        press("Tab")
        if wall.evaluate("document.activeElement.id") == "scrubber":
            break
    press("ArrowLeft")
    expect(wall.locator("#clock b")).to_have_text("06:59")
    press("Escape")
    expect(wall.locator("#state")).to_have_text("Replay")

    zone = wall.locator("#zones a").first
    zone.focus()
    town.run_until(at(10, 30))
    expect(wall.locator("#mode .badge")).to_have_text("M1")
    expect(zone).to_be_focused()

    ruler = wall.locator(".ruler").inner_html()
    wall.locator("#traffic").press("+")
    expect(wall.locator(".ruler")).not_to_have_js_property("innerHTML", ruler)
    press("2")
    expect(wall.locator(".card")).to_have_count(3)


def test_cards_stand_beside_the_matrix_and_the_map_of_windows(wall):
    wall.get_by_role("link", name="Modes").click()
    peak = wall.locator(".card").nth(1)
    expect(peak.locator(".when")).to_contain_text(re.compile(r"Working days 0[56]:\d\d–(09|10):"))
    expect(peak.locator("a.row").first).to_contain_text("From the north")
    from_m1 = wall.locator(".matrix tbody tr").first.locator("td")
    expect(from_m1).to_have_text(["", "50%×2", "50%×2"])
    expect(wall.locator(".scatter text")).to_have_text(["M1", "M2", "M3"])
    peak.get_by_title("See it on the map").click()
    expect(wall.locator("#state")).to_have_text("History")
    expect(wall.locator("#mode .badge")).to_have_text("M2")


def test_stored_communities_are_a_layer(wall, town):
    expect(wall.locator("#layer")).to_be_hidden()
    town.store.save(Communities({f"J{n}": 1 + n // 3 for n in range(6)}, ("Wet", "Dry")))
    town.show()
    wall.reload()
    wall.locator("#layer").click()
    expect(wall.locator(".pin.zone")).to_have_text(["C1Wet", "C2Dry"])


def test_the_past_marks_hindsight_and_keeps_a_zone_that_is_no_more(wall, town):
    url = wall.url.split("#")[0]
    wall.goto(f"{url}#wall?at={at(-7)}")
    expect(wall.locator("#facts")).to_contain_text("In hindsight")
    expect(wall.locator(".stay.hindsight")).to_have_count(5)
    before = town.status_builder.status()
    town.rezone(1)
    town.run_until(at(9))
    (gone,) = {*before.zone_names} - {*town.status_builder.status().zone_names}
    wall.goto(f"{url}#wall?zone={gone}&at={at(6, 50)}")
    expect(wall.locator("#crumbs")).to_contain_text(before.zone_names[gone])
    expect(wall.locator("#mode")).to_contain_text(f"{gone}.M")
    expect(wall.locator("#facts")).not_to_contain_text("In hindsight")


def test_an_estimated_queue_is_marked_as_one(wall, town):
    town.pipeline.settle(replace(town.pipeline.site, estimated=True))
    town.show()
    expect(wall.locator("h2", has_text="Longest queues")).to_have_text("Longest queues, estimated")
    expect(wall.locator(".why .row").first).to_contain_text(re.compile(r"≈\d+ m"))
    assert "m (est.)" in render(town.store, Period.of(town.store, None, None))

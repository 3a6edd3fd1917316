"""Chromium in front of the installed command."""

import json
import signal
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.services.running import serving, until
from tests.services.town import TICK_S, TODAY

LOST = ["net::ERR_"]  # the browser's own words for a server that has gone


def post(client, ticks):
    readings = [
        {
            "time": datetime.fromtimestamp(TICK_S * number, UTC).isoformat(),
            "intersection": approach.intersection,
            "queues": {a.name: values[n + k] for k, a in enumerate(ticks.approaches[n : n + 4])},
        }
        for number, values in zip(ticks.numbers.tolist(), ticks.values.tolist(), strict=True)
        for n, approach in list(enumerate(ticks.approaches))[::4]
    ]
    client.post("/api/v1/readings", content=json.dumps(readings)).raise_for_status()


def test_a_change_appears_and_a_rename_survives_a_refit_a_kill_and_a_restart(
    modewatch, town_folder, watched
):
    arguments = "serve", "--state", town_folder, "--simulated"
    with (
        serving(modewatch, *arguments) as (process, client),
        watched(str(client.base_url), excused=LOST) as page,
    ):
        post(client, TODAY[330:355])
        expect(page.locator("#mode .badge")).to_have_text("M1")
        post(client, TODAY[355:380])
        expect(page.locator("#mode .badge")).to_have_text("M2")

        page.keyboard.press("2")
        page.locator(".card").nth(1).get_by_text("Rename").click()
        page.keyboard.type("Rush & <b>tear")
        page.keyboard.press("Enter")
        expect(page.locator("#done")).to_contain_text("Renamed M2")
        page.locator("#tabs").get_by_text("Controls").click()
        page.get_by_text("Exclude a period", exact=True).click()  # which calls for a refit
        page.locator("dialog").get_by_label("From").fill("2026-03-02T01:00")
        page.locator("dialog").get_by_label("Until").fill("2026-03-02T02:00")
        page.keyboard.press("Enter")
        until(lambda: client.get("/api/v1/status").json()["library"] == 2)
        expect(page.locator("#controls-view")).to_contain_text("Library 2")
        page.locator("#tabs").get_by_text("Wall").click()
        expect(page.locator("#mode")).to_have_text("M2Rush & <b>tear")

        process.kill()
        expect(page.locator("#state")).to_have_text("Disconnected")
        expect(page.locator("#crumbs mark")).to_have_text("Last known")
        expect(page.locator("#attention")).not_to_contain_text("All clear")
        with serving(modewatch, *arguments, port=client.base_url.port) as (_, again):
            post(again, TODAY[380:390])
            expect(page.locator("#state")).to_have_text("Simulation")
            expect(page.locator("#clock b")).to_contain_text("06:2")
            expect(page.locator("#mode")).to_have_text("M2Rush & <b>tear")


def test_the_demo_opens_on_the_morning_peak_and_finds_its_breakdown(modewatch, watched):
    with serving(modewatch, "demo", "--speed", 200) as (process, client):
        with watched(str(client.base_url)) as page:
            expect(page.locator("#mode")).to_contain_text("Morning peak")
            expect(page.locator("#zones")).to_contain_text("Z1.M")
            page.keyboard.press("3")
            incident = page.locator(".entry", has_text="Incident").last
            expect(incident).to_contain_text("King St / Market St")
            expect(page.locator(".entry", has_text="Detector stuck")).to_contain_text("Hill Rd")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert "Readings:" in process.stdout.read_text()


def test_a_replay_that_is_stopped_does_not_claim_to_have_ended(modewatch, watched):
    with (
        serving(modewatch, "demo", "--speed", 1) as (process, client),
        watched(str(client.base_url), excused=LOST) as page,
    ):
        expect(page.locator("#state")).to_have_text("Replay")
        process.send_signal(signal.SIGINT)
        process.wait()
        expect(page.locator("#state")).to_have_text("Disconnected")

"""SUMO → Kafka → two workers → service → Prometheus → Alertmanager → webhook, and the page."""

import csv
import os
import time
from datetime import datetime
from itertools import groupby

import pytest
from playwright.sync_api import expect

from deploy import stack
from modewatch.streaming.sources.kafka.config import Cluster
from tests.streaming.sources.kafka.paging import ask, pager, paging
from tests.streaming.sources.kafka.rig import Rig

CITY = ("--network-seed", 3)
TODAY = "2026-03-04"
READ_TOKEN = "for the wall and Prometheus"
PATIENCE_MS = 240_000


class Simulation:
    """`simulate` also writes its feed into a pipe, so it runs only as far as this reads."""

    def __init__(self, rig, *options):
        os.mkfifo(pipe := rig.folder / "live.csv")
        self.process = rig.start("simulate", *CITY, "--date", TODAY, "--out", pipe, *options)
        # Without waiting for a writer, which would hang if the command has failed.
        file = rig.enter_context(os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)))
        rig.until(lambda: file.buffer.peek(1))
        os.set_blocking(file.fileno(), True)
        self._steps = groupby(csv.DictReader(file), lambda row: row["time"][11:16])
        self._clock, self._crept = "00:00", 0

    def run_to(self, clock):
        while self._clock < clock:
            self._clock = next(self._steps, ["24:00"])[0]

    def creeping(self, limit, condition):
        """The condition, with a minute of traffic every two seconds while it is awaited."""

        def crept():
            if self._clock < limit and time.monotonic() - self._crept > 2:
                self._clock, self._crept = next(self._steps)[0], time.monotonic()
            return condition()

        return crept


@pytest.fixture
def rig(modewatch, program, sumo, tmp_path, monkeypatch):
    """A broker, and a state folder that has learned from an hour of the city two days ago."""
    for name in ("java", "mvn", "prometheus", "prometheus-alertmanager"):
        program(name)
    monkeypatch.setenv("MODEWATCH_READ_TOKEN", READ_TOKEN)
    port, past = stack.free_port(), tmp_path / "past"
    with (
        stack.broker(tmp_path, port),
        Rig(modewatch, Cluster(f"127.0.0.1:{port}"), tmp_path) as rig,
    ):
        schedule = "--schedule", "night:30,evening:40", "--date", "2026-03-02", "--seed", 2
        modewatch("simulate", *CITY, *schedule, "--out", past)
        network = "--network", past / "city.net.xml"
        modewatch("learn", past / "queues.csv", *network, "--state", rig.state)
        rig.make_topic(4)  # none is empty, so no tick waits for silence
        rig.client.headers["Authorization"] = f"Bearer {READ_TOKEN}"
        yield rig


def test_the_whole_system_across_a_refit_a_repartition_an_incident_and_kills(rig, browser):
    url, pages = rig.enter_context(pager())
    edit = paging(url, patient=("ModewatchFeedStale", "ModewatchIncident"))
    target = f"127.0.0.1:{rig.port}"
    prometheus, _ = rig.enter_context(
        stack.monitoring(rig.folder, target, token=READ_TOKEN, edit=edit)
    )
    service, workers = rig.serve("--no-worker"), [rig.start("worker"), rig.start("worker")]
    city = Simulation(rig, "--schedule", "night:190,evening:55", "--incident")
    rig.members(2)
    rig.ready()
    wall = {"username": "wall", "password": READ_TOKEN}
    page = rig.enter_context(browser.new_context(http_credentials=wall)).new_page()
    errors = []
    page.on("pageerror", errors.append)
    page.set_default_timeout(PATIENCE_MS)
    page.goto(f"http://{target}")

    def shows(selector, text):
        expect(page.locator(selector)).to_contain_text(text, timeout=PATIENCE_MS)

    def scraped(query):
        return [float(series["value"][1]) for series in ask(prometheus, query)["data"]["result"]]

    # The zones are two days old, so the service draws them again, and refits the modes.
    city.run_to("01:00")
    rig.until(lambda: scraped('modewatch_job_last_success_timestamp_seconds{task="partition"}'))
    assert scraped("modewatch_library_version")[0] > 1
    city.run_to("02:00")
    workers[0].kill()
    city.run_to("03:20")

    with (rig.folder / "incident.csv").open() as file:
        (blocked,) = csv.DictReader(file)
    rig.until(city.creeping("03:36", lambda: ("firing", "ModewatchIncident") in pages))
    shows(".alert.incident", blocked["intersection"])

    earlier = len(pages)
    service.kill(), service.wait()
    shows("#state", "Disconnected")
    rig.until(lambda: ("firing", "ModewatchDown") in pages[earlier:])
    rig.serve("--no-worker", "--freeze")  # so that the page's last mode can be compared
    rig.until(city.creeping("03:40", lambda: ("resolved", "ModewatchDown") in pages[earlier:]))
    shows(".alert.incident", blocked["intersection"])

    city.run_to("24:00")
    assert city.process.wait(240) == 0
    assert f"Sent {36 * 245 * 6:,} readings" in rig.log("simulate")
    rig.reaches({"time": f"{TODAY}T04:04:10Z"})  # the last tick that later readings close
    rig.until(lambda: scraped("modewatch_incidents") == [0])
    expect(page.locator(".alert.incident")).to_have_count(0, timeout=PATIENCE_MS)
    status = rig.status()
    shows("#mode .badge", status["network"]["mode"])
    expect(page.locator("#zones .row")).to_have_count(len(status["zones"]), timeout=PATIENCE_MS)

    elapsed = datetime.fromisoformat(status["time"]) - datetime.fromisoformat(f"{TODAY}T00:00Z")
    accepted = 36 * elapsed.seconds // 10
    assert status["readings"] == {"accepted": accepted, "duplicate": 0, "late": 0, "rejected": 0}
    assert status["network"]["mode"].startswith("M") and len(status["zones"]) > 1
    assert [what for what, alert in pages if alert == "ModewatchIncident"] == ["firing"]
    assert errors == []

    stored = rig.events()
    published = rig.until(lambda: len(events := rig.published()) >= len(stored) and events)
    assert published[: len(stored)] == stored
    assert len({event["library"] for event in stored}) > 1
    assert [e["zoning"] for e in stored if e["type"] == "zoning_changed"] == [1, 2]
    assert [
        (event["type"], event["intersection"], event["approach"])
        for event in stored
        if event["type"].startswith("incident")
    ] == [
        (f"incident_{end}", blocked["intersection"], blocked["approach"])
        for end in ("started", "ended")
    ]

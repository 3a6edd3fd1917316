"""Six intersections with a known day, and the real engine and web layer around them."""

import os
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

from modewatch.services.server import listening
from modewatch.services.server.api import Elsewhere
from modewatch.services.server.status import StatusBuilder
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant
from modewatch.streaming.events import TYPES
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit.apply import RefitRequest
from modewatch.streaming.refit.backfill import add_to_history
from modewatch.streaming.refit.job import learn
from modewatch.streaming.runner.refit_due import RefitSchedule
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store
from modewatch.streaming.store.events import EventLog

TICK_S = 60
MIDNIGHT = MONDAY + 2 * 86400 - 19800  # Wednesday's, in India
DAY = [("across", 360), ("inbound", 240), ("across", 360), ("outbound", 240), ("across", 240)]
"""The modes are numbered as they first appear: M1 is across, M2 inbound and M3 outbound."""
PAST = plant(PEAKS, 2 * DAY, seed=1, tick_s=TICK_S, start=MIDNIGHT - 2 * 86400).ticks
TODAY = plant(PEAKS, DAY, seed=2, tick_s=TICK_S, start=MIDNIGHT).ticks

# J3 J4 J5  High St
# J0 J1 J2  Low St
AVENUES, STREETS = ("West Ave", "Mid Ave", "East Ave"), ("Low St", "High St")
PAIRS = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
NETWORK = Network(
    tuple(
        Node(f"J{n}", (300 * (n % 3), 300 * (n // 3)), f"{STREETS[n // 3]} / {AVENUES[n % 3]}")
        for n in range(6)
    ),
    tuple(Link(f"{a}-{b}", f"J{a}", f"J{b}", 300) for a, b in PAIRS),
)


def at(hour, minute=0):
    """Epoch seconds of a time on Wednesday's local clock."""
    return MIDNIGHT + 3600 * hour + 60 * minute


class _Recorded:
    """As much of a feed as history needs."""

    def __init__(self, site, ticks):
        self.measure, self.blocks = site.measure, lambda: [(ticks, Outcomes())]
        self.rejections = self.parts = []


def found(folder, *, network=NETWORK, past=PAST, **settings):
    """A state folder that has learned from `past`."""
    site = Site(tick_s=TICK_S, timezone="Asia/Kolkata", holidays="none", zones=2)
    with Store.writing(folder) as store:
        store.save(site := replace(site, **settings))
        if network:
            store.save(network)
        if past:
            add_to_history(store, _Recorded(site, past), lambda _: None)
            learn(store).apply(store)
        store.commit()
    return folder


class Town:
    def __init__(self, store, *, replay=True):
        self.store, self.folder, self.pipeline = store, store.folder, Pipeline(store)
        self.status_builder = StatusBuilder(self.pipeline, replay=replay)

    def run_until(self, time, ticks=TODAY):
        self.pipeline.reload_edits()
        self.pipeline.feed(ticks[: (time - MIDNIGHT) // TICK_S], Outcomes())
        self.show()

    def learn(self, ticks):
        """As the command does, while the engine is stopped."""
        self.pipeline.commit()
        add_to_history(self.store, _Recorded(self.pipeline.site, ticks), lambda _: None)
        learn(self.store, RefitRequest(partition=False)).apply(self.store)
        self.pipeline.reload()

    def rezone(self, zones):
        self.pipeline.settle(replace(self.pipeline.site, zones=zones))
        self.pipeline.commit()
        RefitSchedule(self.pipeline).adopt(learn(self.store))
        self.show()

    def show(self, **how):
        self.pipeline.reload_edits()
        self.pipeline.commit()
        self.pipeline.change_site()
        self.status_builder.refresh(**how)

    def announce(self, type_, time, level, scope, **details):
        event = TYPES[type_](time, 1, 1, level, scope, **details)
        EventLog(self.store).add([event])
        self.pipeline.open_episodes.note([event])
        self.show()

    def block(self, start, end=None):
        """An incident on High St, west of Mid Ave."""
        where = {"intersection": "J4", "approach": "west"}
        began = {"began_at": start - 240, "value": 180.0}
        self.announce("incident_started", start, "intersection", "J4", **where, **began)
        if end:
            self.announce("incident_ended", end, "intersection", "J4", **where, **began)

    @contextmanager
    def served(self, port=0, **environment):
        with (
            patch.dict(os.environ, environment),
            listening("127.0.0.1", port) as web,
            web.serving(self.status_builder, self.status_builder.metrics, Elsewhere()),
        ):
            yield web.url


@contextmanager
def opened(folder, **options):
    with Store.writing(folder, repeatable=True) as store:
        yield Town(store, **options)

"""A hand-made Source, for testing the web layer and the metrics without an engine."""

import os
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from modewatch.services.server import listening
from modewatch.services.server.metrics import Metrics
from modewatch.services.views.scene import (
    Forecast,
    ModeSummary,
    Status,
    Stay,
    Transition,
    Verdict,
    Window,
)
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.sources.http import Receipt

NAMES = {"M1": "Morning peak", "M2": "Midday", "M3": "Heavy around J3_4"}


def at(hour, minute=0):
    return datetime(2026, 3, 2, hour, minute, tzinfo=UTC)


def verdict(mode, name=None, **changes):
    fields = {
        "level": "network",
        "scope": "network",
        "mode": mode,
        "name": name or NAMES.get(mode, mode),
        "since": at(9, 15),
        "confidence": 0.97 if mode in NAMES else None,
        "coverage": 0.9,
    }
    return Verdict(**fields | changes)


def mode(mode_id, name, level="network"):
    return ModeSummary(id=mode_id, name=name, level=level, share=0.33, typical_dwell_s=4500)


def stay(start, end, mode_id):
    return Stay(start=start, end=end, mode=mode_id, name=NAMES.get(mode_id, mode_id))


def morning_status():
    return Status(
        measure="queue_m",
        timezone="Asia/Kolkata",
        tick_s=10,
        time=at(10),
        stale=False,
        finished=False,
        library=3,
        network=verdict("M2"),
        intersections={"L1": 20, "L2": 4, "no_data": 1},
        modes=[
            *(mode(mode_id, name) for mode_id, name in NAMES.items()),
            mode("L1", "Free", "intersection"),
            mode("L2", "Saturated", "intersection"),
        ],
        timeline=[
            stay(at(6), at(7), "learning"),
            stay(at(7), at(8), "M1"),
            stay(at(8), at(8, 30), "M3"),
            stay(at(8, 30), at(9, 15), "M1"),
            stay(at(9, 15), None, "M2"),
        ],
        transitions=[
            Transition(source="M1", target="M2", count=3, probability=0.75),
            Transition(source="M1", target="M3", count=1, probability=0.25),
            Transition(source="M3", target="M1", count=1, probability=1),
        ],
        forecast=[
            Forecast(horizon_s=900, mode="M2", name=NAMES["M2"], probability=0.8),
            Forecast(horizon_s=1800, mode="M2", name=NAMES["M2"], probability=0.6),
            Forecast(horizon_s=3600, mode="M3", name=NAMES["M3"], probability=0.4),
        ],
        readings=Outcomes(accepted=36000, duplicate=3, late=2, rejected=1),
        window=Window(start=at(9, 52), length_s=480, mu=21, sigma=9, delta=0.3, tau=None),
    )


class StubSource:
    folder = Path("nowhere")

    def __init__(self):
        self.current = morning_status()
        self.reason = None
        self.bodies = []
        self.answer = Receipt(outcomes=Outcomes(accepted=1), rejections=[])

    def change(self, **fields):
        self.current = self.current.model_copy(update=fields)

    @contextmanager
    def served(self, *, host="127.0.0.1", port=0, token=None):
        with (
            patch.dict(os.environ, MODEWATCH_TOKEN=token or ""),
            listening(host, port) as web,
            web.serving(self, Metrics(self), self),
        ):
            yield web.url

    def status(self):
        return self.current

    def intersections(self):
        return [verdict("L1", "Free", level="intersection", scope="J1_1")]

    def not_ready(self):
        return self.reason

    def submit(self, body):
        self.bodies.append(body)
        answer = Future()
        failed = isinstance(self.answer, Exception)
        (answer.set_exception if failed else answer.set_result)(self.answer)
        return answer

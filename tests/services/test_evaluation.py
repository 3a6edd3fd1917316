"""The benchmarks' yardstick, held against timelines whose scores can be worked out on paper."""

from datetime import datetime

import pytest

from modewatch.models.timeline import Stay
from modewatch.simulators.truth import read_truth, score_timeline


def iso(clock):
    return f"2026-03-02T{clock}:00Z" if clock else ""


def timeline(*stays):
    def second(clock):
        return int(datetime.fromisoformat(iso(clock)).timestamp()) if clock else None

    return [Stay(second(start), second(end), mode) for start, end, mode in stays]


@pytest.fixture
def truth(tmp_path):
    spans = [("00:00", "01:00", "night"), ("01:00", "01:30", "ramp"), ("01:30", "02:30", "morning")]
    path = tmp_path / "truth.csv"
    path.write_text("start,end,label\n" + "".join(f"{iso(a)},{iso(b)},{c}\n" for a, b, c in spans))
    return read_truth(path, "UTC")


def test_in_a_ramp_only_modes_and_switches_count(truth):
    stays = ("00:00", "01:10", "M2"), ("01:10", "01:20", "M3"), ("01:20", "", "M1")
    scores = score_timeline(timeline(*stays), truth)
    assert (scores["ari"], scores["median_delay_min"]) == (1, 0)
    assert (scores["modes"], scores["switches"], scores["true_switches"]) == (3, 2, 1)


def test_a_late_switch_and_time_without_a_mode_cost_accuracy(truth):
    stays = ("00:00", "00:12", "learning"), ("00:12", "01:36", "M1"), ("01:36", "", "M2")
    scores = score_timeline(timeline(*stays), truth)
    assert scores["median_delay_min"] == 6
    assert scores["noise"] == 12 / 120
    assert scores["accuracy"] == (120 - 12 - 6) / 120


def test_a_timeline_without_a_mode_cannot_be_scored(truth):
    assert score_timeline(timeline(("00:00", "", "learning")), truth) is None

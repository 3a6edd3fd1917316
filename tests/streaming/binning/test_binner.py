"""The live path: which tick each reading lands in, when ticks close, and how readings count."""

import random
from datetime import UTC, datetime

import pytest

from modewatch.models.measures import Measure
from modewatch.streaming.binning import binner as binner_module
from modewatch.streaming.binning.binner import Binner
from modewatch.streaming.feeds import read_feed
from modewatch.streaming.outcomes import Outcomes
from modewatch.streaming.schemas import Reading
from modewatch.streaming.site import Site
from tests.streaming.feeds.samples import T0, cells, cells_of

DAY = 86_400


def reading(second, intersection="A", **queues):
    time = datetime.fromtimestamp(T0 + second, UTC)
    return Reading(time=time, intersection=intersection, queues=queues or {"N": 1.0})


def rounds(seconds, intersections="ABCD"):
    return [reading(second, name) for second in seconds for name in intersections]


class Live:
    """A binner, with all that it has handed over so far. Times are seconds after T0."""

    def __init__(self, **site):
        self.site = Site(**site)
        self.binner = Binner(self.site)
        self.blocks, self.rejections, self.outcomes = [], [], Outcomes()

    def add(self, readings, arrival=9 * DAY):
        return self._keep(self.binner.add(readings, arrival=T0 + arrival))

    def advance(self, now):
        due = self.binner.due(T0 + now)
        binned = self.binner.advance(T0 + now)
        assert due or binned.ticks is None
        return self._keep(binned)

    def flush(self):
        return self._keep(self.binner.flush())

    def restart(self):
        self.binner = Binner.restore(self.site, self.binner.snapshot())

    @property
    def cells(self):
        return cells_of(self.blocks, self.binner.site.tick_s)

    @property
    def closed(self):
        return sorted({second for second, *_ in self.cells})

    def _keep(self, binned):
        self.blocks += [binned.ticks] if binned.ticks else []
        self.rejections += binned.rejections
        self.outcomes += binned.outcomes
        return self


def test_a_tick_takes_the_latest_reading_and_the_larger_on_a_tie():
    readings = [reading(9, N=3.0), reading(1, N=50.0, S=7.0), reading(9, N=4.0), reading(10, N=8.0)]
    live = Live(tick_s=10).add(readings).flush()
    assert live.cells == {(0, "A", "N"): 4, (0, "A", "S"): 7, (10, "A", "N"): 8}
    assert live.outcomes == Outcomes(accepted=3, duplicate=1)


def test_null_and_negative_values_are_missing_and_the_other_approaches_are_kept():
    live = Live(tick_s=10).add([reading(0, N=-1.0, S=None, E=0.0)]).flush()
    assert live.cells == {(0, "A", "E"): 0}


def test_an_error_code_is_rejected_and_the_other_approaches_are_kept():
    live = Live(tick_s=10).add([reading(0, N=65535.0, S=5.0), reading(10, N=6.0)]).flush()
    assert live.cells == {(0, "A", "S"): 5, (10, "A", "N"): 6}
    assert live.outcomes == Outcomes(accepted=1, rejected=1)
    assert "65535" in live.rejections[0].reason


def test_approaches_may_come_and_go():
    readings = [reading(0, N=1.0, S=2.0), reading(10, N=3.0), reading(20, "B", E=4.0)]
    assert Live(tick_s=10).add(readings).flush().cells == {
        (0, "A", "N"): 1, (0, "A", "S"): 2, (10, "A", "N"): 3, (20, "B", "E"): 4,
    }  # fmt: skip


def test_a_tick_closes_one_lateness_after_its_end_and_later_readings_are_late():
    live = Live(tick_s=10).add(rounds([0, 10, 20, 30]))
    assert live.closed == []
    assert live.add(rounds([40])).closed == [0]
    live.add([reading(5, N=99.0), reading(15, N=77.0)]).flush()
    assert live.outcomes == Outcomes(accepted=21, late=1)
    assert (live.cells[0, "A", "N"], live.cells[10, "A", "N"]) == (1, 77)


@pytest.mark.parametrize("ahead", [300, 5 * DAY])
def test_one_fast_clock_makes_nobody_late(ahead):
    live = Live(tick_s=10)
    for second in range(0, 200, 10):
        live.add([*rounds([second]), reading(second + ahead * (second > 50), "X")])
    assert live.outcomes.late == 0
    assert live.closed == list(range(0, 160, 10))


def test_a_jump_that_nobody_confirms_is_rejected_even_as_the_first_or_last_reading():
    readings = [reading(-DAY), *rounds(range(0, 50, 10)), reading(DAY)]
    live = Live(tick_s=10).add(readings).flush()
    assert live.closed == [0, 10, 20, 30, 40]
    assert live.outcomes == Outcomes(accepted=20, rejected=2)


@pytest.mark.parametrize("intersections", ["A", "AB", "ABCDEFGHIJKL"])
def test_a_real_gap_of_a_day_is_believed(intersections):
    seconds = [0, 10, 20, 26 * 3600, 26 * 3600 + 10, 26 * 3600 + 20]
    live = Live(tick_s=10).add(rounds(seconds, intersections)).flush()
    assert live.closed == seconds
    assert live.outcomes == Outcomes(accepted=6 * len(intersections))


def test_two_of_twelve_intersections_cannot_move_time():
    everyone = "ABCDEFGHIJKL"
    readings = [*rounds([0, 10], everyone), *rounds([DAY], "AB"), *rounds([20], everyone)]
    assert Live(tick_s=10).add(readings).flush().closed == [0, 10, 20]


@pytest.mark.parametrize(("simulated", "accepted"), [(False, 0), (True, 4)])
def test_a_reading_from_the_future_is_rejected_unless_the_site_is_simulated(simulated, accepted):
    live = Live(tick_s=10, simulated=simulated).add(rounds([3601]), arrival=0).flush()
    assert live.outcomes == Outcomes(accepted=accepted, rejected=4 - accepted)


def test_a_count_closes_one_lateness_after_it_arrives():
    live = Live(tick_s=900, measure=Measure.COUNT).add(rounds([0]), arrival=905)
    assert live.advance(934).closed == []
    assert live.advance(935).closed == [0]


def test_speeds_sampled_at_scattered_moments_of_a_tick_are_not_late():
    live = Live(tick_s=300, measure=Measure.SPEED)
    offsets = {"A": 5, "B": 10, "C": 200, "D": 299}
    sent = [(start + s, name) for start in (0, 300, 600) for name, s in offsets.items()]
    for now in range(1000):
        live.add([reading(s, n) for s, n in sent if s + 20 * (n == "D") == now], arrival=now)
        live.advance(now)
    assert live.outcomes == Outcomes(accepted=12)
    assert live.closed == [0, 300, 600]


def test_open_ticks_close_when_the_feed_falls_silent():
    live = Live(tick_s=10).add(rounds([0, 10]), arrival=11)
    assert live.advance(50).closed == []
    assert live.advance(51).closed == [0, 10]


@pytest.mark.parametrize(("cadence", "tick"), [(1, 10), (10, 10), (45, 45), (900, 900)])
def test_the_tick_is_the_cadence_of_the_earliest_readings(cadence, tick):
    live = Live().add(rounds([0]))
    assert (live.binner.site.tick_s, live.binner.undecided) == (None, 4)
    live.add(rounds(range(cadence, 60 * cadence, cadence)))
    assert (live.binner.site.tick_s, live.binner.undecided) == (tick, 0)


def test_ids_made_up_for_each_reading_are_stopped_at_the_limit(monkeypatch):
    monkeypatch.setattr(binner_module, "MAX_SITE_APPROACHES", 3)
    live = Live(tick_s=10).add(rounds([0, 10], "ABCDE")).flush()
    assert live.outcomes == Outcomes(accepted=6, rejected=4)
    assert "lasting id" in live.rejections[0].reason


def random_feed(rng):
    """Readings in time order, with holes, ties, error codes and perhaps a long outage."""
    cadence = rng.choice([2, 10, 60, 900])
    names = [f"J{n}" for n in range(rng.choice([1, 2, 5, 12]))]
    outage = rng.choice([0, DAY])
    readings = []
    for step in range(60):
        second = step * cadence + outage * (step >= 40)
        for name in names:
            sure = step < 20 or 37 <= step < 44
            for _ in range(1 if sure else rng.choice([0, 1, 1, 1, 1, 1, 2])):
                values = [None, -1.0, 65535.0, *map(float, range(40))]
                readings.append(reading(second, name, **{a: rng.choice(values) for a in "NES"}))
    return readings


@pytest.mark.parametrize("seed", range(60))
def test_file_and_live_paths_agree_under_any_chunking_order_repeats_and_restarts(seed, tmp_path):
    rng = random.Random(seed)
    measure = rng.choice([Measure.QUEUE_M, Measure.COUNT, Measure.SPEED])
    readings = random_feed(rng)
    path = tmp_path / "feed.csv"
    lines = [
        f"{time.isoformat()},{intersection},{name},{'' if value is None else value}"
        for time, intersection, queues in map(dict.values, readings)
        for name, value in queues.items()
    ]
    path.write_text("\n".join([f"time,intersection,approach,{measure}", *lines]))
    feed = read_feed([path], site=Site())

    sent = readings + rng.sample(readings, len(readings) // 5)
    # A count is sent at its interval's end, which leaves it less room to be late.
    slack = 29 if measure.is_queue else 20
    sent.sort(key=lambda r: r["time"].timestamp() + rng.uniform(0, slack))
    live, start = Live(measure=measure), 0
    while start < len(sent):
        size = rng.choice([1, 3, 50])
        live.add(sent[start : start + size])
        start += size
        if rng.random() < 0.2:
            live.restart()
    live.flush()

    assert live.binner.site.tick_s == feed.site.tick_s
    assert live.cells == cells(feed)
    outcomes = live.outcomes
    assert outcomes.late == 0
    assert outcomes.accepted + outcomes.duplicate + outcomes.rejected == len(sent)

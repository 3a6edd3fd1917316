"""After a kill, the engine goes on from its last checkpoint and the ticks stored since."""

from dataclasses import replace

import numpy as np
import pytest

from modewatch.models.measures import PLAN
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant
from modewatch.simulators.rig import bench
from modewatch.streaming.changes.change import SiteChange, carry_out
from modewatch.streaming.edits.modes import Merge
from modewatch.streaming.engine.step import EngineState
from modewatch.streaming.events import ModeChanged
from modewatch.streaming.former_ids import Rename, Renames
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.store.checkpoints import Reached
from modewatch.streaming.store.codec import encode
from modewatch.streaming.store.engine_state import MOST_TICKS, load_state
from modewatch.streaming.ticks import Approach, Ticks

TODAY = plant(PEAKS, [("inbound", 4), ("across", 20)], seed=2, start=MONDAY + 86400).ticks
TODAY.values[np.random.default_rng(0).random(TODAY.values.shape) < 0.05] = np.nan
TODAY.values[30:, 5] = np.nan
PLANS = Approach("J0", "AM"), Approach("J0", "PM")


@pytest.fixture
def site():
    with bench() as site:
        site.learn(plant(PEAKS, [(name, 30) for name in PEAKS], seed=1).ticks)
        yield site


def run(site, ticks):
    """Each tick is committed, and then the pipeline is left as a kill would leave it."""
    pipeline = Pipeline(site.store)
    for row in ticks:
        tick = TODAY[row : row + 1]
        named = Ticks(tick.numbers, PLANS, np.array([[row < 40, row >= 40]], np.float32))
        pipeline.feed(replace(tick, others={PLAN: named}))
        pipeline.commit()
    return pipeline


def network_changes(site):
    return [e for e in site.events() if isinstance(e, ModeChanged) and e.level == "network"]


@pytest.mark.parametrize("ticks", [1, 2, 50, MOST_TICKS + 2, len(TODAY)])
def test_the_state_after_a_kill_is_the_one_that_was_in_memory(site, ticks):
    pipeline = run(site, range(ticks))
    recovered = encode(load_state(site.store))
    assert Reached.of(site.store).time == MONDAY + 86400 + 10 * ticks
    assert Reached.of(site.store).time - site.store.load(EngineState).time <= 10 * MOST_TICKS
    pipeline.call_for_checkpoint()
    pipeline.commit()
    assert recovered == encode(site.store.load(EngineState)) == encode(load_state(site.store))


def test_an_edit_between_a_kill_and_the_restart_applies_from_the_next_tick(site):
    run(site, range(55))
    first, second = (change.mode for change in network_changes(site))
    assert site.store.load(EngineState).time < network_changes(site)[0].time
    Merge(mode=second, into=first).apply(site.store)
    run(site, range(55, 80))
    last = network_changes(site)[-1]
    assert (last.previous, last.mode) == (second, first)


def test_a_change_of_the_site_after_a_kill_loses_no_tick(site):
    run(site, range(50))
    renames = Renames((Rename(Approach("J0", "north"), Approach("K", "north")),))
    SiteChange("Renamed.", renames=renames).queue(site.store)
    carry_out(site.store)
    status = (pipeline := Pipeline(site.store)).status()
    assert pipeline.tick == TODAY.numbers[49]
    assert status.coverage.reporting[pipeline.approach_index.column(Approach("K", "north"))]

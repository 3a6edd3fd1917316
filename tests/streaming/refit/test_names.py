"""A name is true of its mode, unique in its scope, and fixed once it has been announced."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from modewatch.models.measures import Measure
from modewatch.simulators.planted_feeds import MONDAY, SIDES, around, heavy, plant
from modewatch.simulators.rig import bench
from modewatch.streaming.edits.modes import RenameMode, RollBackModes
from modewatch.streaming.errors import StateError
from modewatch.streaming.store.versions import learned_library, library_versions
from tests.streaming.weeks import FIRST, SITE, ZONE, at, ids_of, learned, town


def names(site):
    area = site.library.areas["network"]
    by_id = {mode.id: mode.name for mode in area.modes}
    return {regime: by_id[id_] for regime, id_ in ids_of(area).items()}


def moved_peak(first, days):
    """The morning's traffic comes at noon."""
    dates = [first + timedelta(n) for n in range(days) if (first + timedelta(n)).weekday() < 5]
    moves = ("day", 7, 9), ("morning", 12, 14)
    return town(first, days, *((name, at(d, a), at(d, b)) for d in dates for name, a, b in moves))


def announced(site):
    """Each id's names, and when each was last given."""
    found = defaultdict(dict)
    for event in site.events():
        if event.type == "mode_changed":
            found[event.mode][event.name] = event.time
    return found


def test_a_name_outlives_its_truth_and_a_better_one_is_offered(modewatch):
    with learned(14) as site:
        before = names(site)
        site.replay(moved_peak(FIRST + timedelta(14), 49))
        site.store.commit()
        assert before["morning"] == "Weekday morning peak"
        assert names(site) == before
        assert {len(given) for given in announced(site).values()} == {1}
        (offered,) = (mode for mode in site.library.areas["network"].modes if mode.offer)
        assert offered.name == before["morning"]
        assert "peak" not in offered.offer
        listing = modewatch("modes", "list", "--state", site.store.folder).stdout
        assert f'{offered.id} would be better called "{offered.offer}"' in listing

        RenameMode(mode=offered.id, name=offered.offer).apply(site.store)
        assert not any(mode.offer for mode in site.library.areas["network"].modes)


def test_only_a_cold_starts_first_week_may_change_a_name_and_a_rollback_does_not():
    with bench(tick_s=900, measure=Measure.COUNT) as site:
        site.store.save(SITE)
        site.replay(town(FIRST, 16))
        renamed = [given for given in announced(site).values() if len(given) > 1]
        assert renamed
        assert all(sorted(given.values())[-2] < at(FIRST + timedelta(8)) for given in renamed)
        assert "morning peak" in (settled := names(site))["morning"].lower()
        RollBackModes(version=site.library.version - 25).apply(site.store)
        assert names(site) == settled


def test_the_name_of_a_mode_that_has_gone_is_not_given_to_another():
    with learned(14) as site:
        site.replay(town(FIRST + timedelta(14), 1), freeze=True)
        gone = ids_of(site.library.areas["network"])["evening"]
        site.store.sql.execute("DELETE FROM history")
        ticks = town(FIRST + timedelta(21), 14)
        evening = (ticks.values[:, 2] > 300)[:, None]
        ticks = replace(ticks, values=np.where(evening, np.roll(ticks.values, 1, 1), ticks.values))
        modes = site.learn(ticks).areas["network"].modes
    assert all((mode.name == "Weekday evening peak") == (mode.id == gone) for mode in modes)
    assert len({mode.name for mode in modes}) == len(modes) == 4


def test_a_mode_of_both_ends_of_the_day_is_not_named_for_one():
    dates = [FIRST + timedelta(n) for n in range(14)]
    shoulders = [("evening", at(d, a), at(d, b)) for d in dates for a, b in ((6, 7), (20, 23))]
    plain = [("day", at(d, 16), at(d, 19)) for d in dates]
    with bench(tick_s=900, measure=Measure.COUNT) as site:
        site.store.save(SITE)
        site.learn(town(FIRST, 14, *shoulders, *plain))
        assert names(site)["evening"] == "Early morning and late evening"


def test_a_feed_without_nights_is_still_named_by_its_hours():
    ticks = town(FIRST, 14)
    hours = np.array([datetime.fromtimestamp(900 * n, ZONE).hour for n in ticks.numbers.tolist()])
    by_day = (hours >= 7) & (hours < 20)
    with bench(tick_s=900, measure=Measure.COUNT) as site:
        site.store.save(SITE)
        site.learn(replace(ticks, numbers=ticks.numbers[by_day], values=ticks.values[by_day]))
        found = names(site)
    assert (found["morning"], found["evening"]) == ("Weekday morning peak", "Weekday evening peak")


@pytest.mark.parametrize(("speed", "name"), [(88, "Free flow, heavier"), (45, "Slow everywhere")])
def test_only_a_speed_that_is_slow_is_called_so(speed, name):
    regimes = {x: around(lambda n, x=x: np.full(n, x), 0.03) for x in (105, speed)}
    plan = [(105, 120), (speed, 60)] * 4
    feed = plant(regimes, plan, seed=0, tick_s=60, start=MONDAY)
    with bench(tick_s=60, measure=Measure.SPEED) as site:
        modes = site.learn(feed.ticks).areas["network"].modes
    assert {mode.name for mode in modes} == {"Free flow", name}


def test_no_library_or_rollback_of_a_cold_start_has_one_name_twice():
    regimes = {n: around(heavy(*SIDES[:n], times=1.5 + n)) for n in range(5)}
    order = np.random.default_rng(0).permutation([*regimes] * 3)
    with bench() as site:
        site.replay(plant(regimes, [(n, 25) for n in order], seed=0, intersections=2).ticks)
        for version in library_versions(site.store)[:-20:-2]:
            RollBackModes(version=version).apply(site.store)
            area = site.library.areas["network"]
            assert len({*area.all_names.values()}) == len(area.all_names) >= len(area.modes)
            assert area.modes == learned_library(site.store, version).areas["network"].modes


def test_an_operator_cannot_give_two_modes_one_name():
    with learned(14) as site:
        ids = ids_of(site.library.areas["network"])
        RenameMode(mode=ids["morning"], name="Rush").apply(site.store)
        for name in ("rush", "Weekday evening peak"):
            with pytest.raises(StateError, match="already; choose another"):
                RenameMode(mode=ids["night"], name=name).apply(site.store)

"""What an operator's edits do to the engine, and that refits undo none of them."""

from datetime import UTC, datetime

import numpy as np
import pytest

from modewatch.models.timeline import modes_at
from modewatch.services.views.controls import controls
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant
from modewatch.simulators.rig import bench
from modewatch.streaming import edits
from modewatch.streaming.errors import StateError
from modewatch.streaming.events import DetectorFault
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit.job import learn
from modewatch.streaming.runner.as_decided import refit_as_decided
from modewatch.streaming.site import Site
from modewatch.streaming.store.history import History
from modewatch.streaming.store.versions import Edits

DAY_S = 86400


def day(on, *names, minutes=40):
    return plant(PEAKS, [(n, minutes) for n in names], seed=on, start=MONDAY + on * DAY_S).ticks


def at(on, minutes=0):
    return datetime.fromtimestamp(MONDAY + on * DAY_S + 60 * minutes, UTC)


def edit(site, wanted):
    site.store.commit()
    logged = edits.make_edit(site.store.folder, wanted, by="a test")
    refit_as_decided(site.store)
    return logged


def announced(site, on, *names, freeze=False):
    """The mode at the end of each visit."""
    stays = site.replay(day(on, *names), freeze=freeze)
    return list(modes_at(stays, MONDAY + on * DAY_S + 2400 * np.arange(1, len(names) + 1) - 10))


def changes(site):
    return [e for e in site.events() if (e.type, e.level) == ("mode_changed", "network")]


def ids(site):
    return sorted(site.library.areas["network"].ids)


@pytest.fixture
def site():
    """M1 is inbound, M2 outbound and M3 across."""
    with bench() as site:
        site.learn(day(0, *["inbound", "outbound", "across"] * 2))
        yield site


def test_a_name_is_announced_and_survives_refits(site):
    edit(site, edits.RenameMode(mode="M2", name="Going home"))
    site.replay(day(1, "inbound", "outbound", "outbound"))
    assert site.library.version > 1
    assert changes(site)[-1].name == "Going home"


def test_merged_modes_are_one_through_refits_until_restored(site):
    edit(site, edits.Merge(mode="M2", into="M1"))
    assert announced(site, 1, "outbound", "inbound", "across") == ["M1", "M1", "M3"]
    assert [change.mode for change in changes(site)] == ["M1", "M3"]
    assert site.library.version > 1
    assert {stay.mode for stay in site.hindsight()} == {"M1", "M3", "no_data"}
    assert sum(mode.share for mode in site.library.areas["network"].modes) == pytest.approx(1)
    edit(site, edits.Restore(mode="M2"))
    assert announced(site, 2, "inbound", "outbound", freeze=True) == ["M1", "M2"]


def test_a_retired_mode_is_never_announced_again(site):
    edit(site, edits.Retire(mode="M1"))
    assert announced(site, 1, "outbound", "inbound", "across") == ["M2", "unknown", "M3"]
    assert (site.library.version > 1, ids(site)) == (True, ["M2", "M3"])


def test_an_excluded_period_is_unlearned_and_can_be_included_again(site):
    for minutes in (80, 200):
        edit(site, edits.Exclude(start=at(0, minutes), end=at(0, minutes + 40)))
    assert ids(site) == ["M1", "M2"]
    site.learn(day(1, "inbound", "outbound"))
    assert ids(site) == ["M1", "M2"]
    edit(site, edits.Include(start=at(0), end=at(0, 220)))
    assert ids(site) == ["M1", "M2", "M3"]
    assert [(p.start, p.end) for p in controls(site.store).excluded] == [(at(0, 220), at(0, 240))]


def test_a_time_without_an_offset_is_the_sites(site):
    site.store.save(Site(tick_s=10, timezone="Asia/Kolkata"))
    edit(site, edits.Exclude(start="2030-01-01T05:30", end="2030-01-02"))
    (period,) = Edits(site.store).decisions().excluded
    assert period.start == datetime(2030, 1, 1, tzinfo=UTC).timestamp()


def test_a_rollback_brings_back_the_old_modes_holds_them_and_reuses_no_id():
    with bench() as site:
        site.learn(day(0, *["inbound", "outbound"] * 2))
        site.learn(day(1, "across", "inbound", "across"))
        assert ids(site) == ["M1", "M2", "M3"]
        edit(site, edits.RollBackModes())
        assert announced(site, 2, "outbound", "across") == ["M2", "unknown"]
        assert (site.library.version, ids(site)) == (3, ["M1", "M2"])
        with pytest.raises(StateError, match="none before it"):
            edit(site, edits.RollBackModes())

        waiting = controls(site.store).waiting
        new = [
            d.mode for d in waiting.difference.modes if (d.scope, d.change) == ("network", "new")
        ]
        assert new == ["M3"]
        with pytest.raises(StateError, match="look at it first"):
            edit(site, edits.Approve(proposal=waiting.proposal + 1))
        edit(site, edits.Approve(proposal=waiting.proposal))
        assert announced(site, 3, "across", freeze=True) == ["M3"]


def test_a_held_proposal_stands_still_and_a_rejected_one_is_followed_by_another(site):
    edit(site, edits.Hold())
    site.replay(day(1, "inbound", "outbound"))
    assert (site.library.version, controls(site.store).waiting.proposal) == (1, 1)
    edit(site, edits.Reject(proposal=1))
    site.replay(day(2, "inbound"))
    assert (site.library.version, controls(site.store).waiting.proposal) == (1, 2)
    edit(site, edits.Release())
    assert (site.library.version, controls(site.store).waiting) == (2, None)


def test_a_lesson_that_an_edit_has_overtaken_is_dropped(site):

    for overtaking in edits.Exclude(start=at(0), end=at(0, 5)), edits.RollBackModes():
        result = learn(site.store)
        site.store.commit()
        edits.make_edit(site.store.folder, overtaking, by="a test")
        version = site.library.version
        result.apply(site.store)
        assert site.library.version == version
        site.learn(day(1, "inbound"))


def test_a_muted_detector_is_ignored_and_raises_no_alarm_until_its_date(site):

    ticks = day(1, "inbound", "inbound", "inbound")
    ticks.values[:, 0] = 37
    intersection, approach = ticks.approaches[0]
    edit(site, edits.MuteDetector(intersection=intersection, approach=approach, until=at(1, 100)))
    site.replay(ticks[:540], freeze=True)
    assert Pipeline(site.store).open_episodes.open(DetectorFault) == []
    column = np.array([site.store.approaches().index(ticks.approaches[0])])
    assert np.isnan(History(site.store, 10).read([MONDAY + DAY_S], column).level).all()
    site.replay(ticks[540:], freeze=True)
    (fault,) = Pipeline(site.store).open_episodes.open(DetectorFault)
    assert (fault.scope, fault.approach) == (intersection, approach)


def test_a_change_to_a_mode_with_a_plan_carries_an_advisory_that_expires(site):
    edit(site, edits.AttachPlan(mode="M2", plan="Plan 7", valid_s=1200))
    site.replay(day(1, "inbound", "outbound"))
    first, second = (change.to_json(UTC) for change in changes(site))
    expiry = datetime.fromisoformat(second["advisory"]["expires_at"])
    assert "advisory" not in first
    assert second["advisory"]["plan"] == "Plan 7"
    assert (expiry - datetime.fromisoformat(second["time"])).total_seconds() == 1200


def test_a_change_names_the_approaches_that_drove_it(site):
    ticks = day(1, "inbound", "outbound")
    site.replay(ticks, freeze=True)
    first, second = (change.drivers for change in changes(site))
    was, now = ticks.values[:240].mean(0), ticks.values[240:].mean(0)
    assert (first, len(second)) == ([], 3)
    for driver in second:
        a = ticks.approaches.index((driver["intersection"], driver["approach"]))
        assert abs(np.log(now[a] / was[a])) > 0.7
        assert abs(now[a] - was[a]) >= np.quantile(abs(now - was), 0.75)
        assert (driver["before"], driver["after"]) == pytest.approx((was[a], now[a]), rel=0.15)
        assert driver["typical"] == driver["after"]
        assert min(was[a], now[a]) < driver["now"] < max(was[a], now[a])


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        (edits.RenameMode(mode="M9", name="x"), 'no mode "M9"'),
        (edits.Merge(mode="M1", into="M1"), "choose two modes"),
        (edits.Merge(mode="M1", into="L1"), "can only be renamed"),
        (edits.Restore(mode="M1"), "neither merged nor retired"),
        (edits.RollBackModes(version=7), "no library 7"),
        (edits.Exclude(start=at(2), end=at(2)), "must end after"),
        (edits.Include(start=at(1), end=at(2)), "nothing from"),
        (edits.MuteDetector(intersection="X", until=at(9)), 'intersection "X"'),
        (edits.MuteDetector(intersection="J0", approach="up", until=at(9)), "choose one of"),
        (edits.MuteDetector(intersection="J0", until=at(0)), "choose a later time"),
        (edits.Approve(proposal=1), "no proposal"),
        (edits.PinZones(), "no zones"),
    ],
)
def test_an_edit_that_cannot_apply_says_why_and_leaves_no_trace(unedited, wanted, cause):
    with pytest.raises(StateError, match=cause):
        edit(unedited, wanted)
    assert Edits(unedited.store).log() == []


@pytest.fixture(scope="module")
def unedited():
    with bench() as site:
        site.learn(day(0, "inbound", "outbound"))
        yield site


def test_the_only_mode_cannot_be_retired(site):
    edit(site, edits.Retire(mode="M1"))
    edit(site, edits.Merge(mode="M3", into="M2"))
    with pytest.raises(StateError, match="only mode"):
        edit(site, edits.Retire(mode="M2"))
    assert [entry.summary for entry in Edits(site.store).log()] == [
        "Merged M3 into M2.",
        "Retired M1.",
    ]

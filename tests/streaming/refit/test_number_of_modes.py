"""How many modes there are follows from the evidence, in cities whose visits are never alike."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from modewatch.models.modes import clustering
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, around, plant, usual
from modewatch.simulators.rig import bench


def short_queues(demand, wobble=0.1):
    """As at actuated signals: mostly none, and else a few cars. Each visit has its own load."""

    def regime(rng, shape):
        rate = usual(shape[1]) / 80 * demand * rng.uniform(1 - wobble, 1 + wobble)
        return 7.5 * rng.poisson(rate, shape)

    return regime


def on(approaches, times, width=80):
    return np.where(np.isin(np.arange(width), approaches), times, 1)


def found(regimes, names, *, minutes=60, seed=0, **options):
    """The number of modes, and how well the next day is followed."""
    plan = [(name, minutes) for name in names]
    history, live = (
        plant(regimes, plan, seed=seed + day, start=MONDAY + day * 86400, **options)
        for day in (0, 1)
    )
    with bench() as site:
        count = len(site.learn(history.ticks).areas["network"].modes)
        said = modes_at(site.replay(live.ticks, freeze=True), 10 * live.ticks.numbers)
    return count, adjusted_rand_score(live.labels, said)


@pytest.mark.parametrize("seed", range(3))
def test_a_mode_that_differs_on_three_approaches_of_eighty_is_found(seed):
    regimes = {"a": short_queues(1), "b": short_queues(on([3, 30, 57], 3))}
    count, ari = found(regimes, "ababab", seed=seed, intersections=20)
    assert (count, ari > 0.8) == (2, True)


@pytest.mark.parametrize("regime", [short_queues, lambda x: around(lambda n: x * usual(n))])
def test_twice_the_load_is_another_mode(regime):
    count, ari = found({"a": regime(1), "b": regime(2)}, "ababab")
    assert (count, ari > 0.8) == (2, True)


@pytest.mark.parametrize("seed", range(4))
def test_visits_that_are_a_little_lighter_or_heavier_are_one_mode(seed):
    assert found({"a": short_queues(1, wobble=0.15)}, "a" * 6, seed=seed)[0] == 1


@pytest.mark.parametrize("count", [2, 5, 7, 11])
def test_there_is_no_cap_on_modes_that_stand_apart(count):
    regimes = {str(k): short_queues(on(range(4 * k, 4 * k + 4), 5, 48)) for k in range(count)}
    modes, ari = found(regimes, [*regimes] * 2, minutes=45, intersections=12)
    assert (modes, ari > 0.8) == (count, True)


@pytest.mark.parametrize("tested", [True, False])
def test_a_surge_of_a_few_minutes_is_no_mode_only_thanks_to_the_tests_of_a_pattern(
    tested, monkeypatch
):
    if not tested:
        monkeypatch.setattr(clustering, "validate", lambda labels, *_: labels)
    feed = plant(PEAKS, [("inbound", 50), ("across", 6)] * 5 + [("inbound", 50)], seed=1)
    with bench() as site:
        assert (len(site.learn(feed.ticks).areas["network"].modes) == 1) == tested


def signalled(demand, cycle_s):
    """Queues that build through the red and clear in the green, all to one beat."""

    def regime(rng, shape):
        phase = (10 * np.arange(shape[0])[:, None] / cycle_s + np.arange(shape[1]) % 2 / 2) % 1
        return 7.5 * rng.poisson(usual(shape[1]) / 5 * demand * np.where(phase < 0.6, phase, 0))

    return regime


@pytest.mark.parametrize("cycle_s", [60, 110, 180])
def test_no_length_of_cycle_is_taken_for_a_change_of_mode(cycle_s):
    regimes = {side: signalled(on(range(n, 24, 4), 3, 24), cycle_s) for n, side in enumerate("ab")}
    count, ari = found(regimes, "ababab")
    assert (count, ari > 0.85) == (2, True)


def test_a_sudden_fall_does_not_pass_through_the_mode_beyond():
    regimes = {x: around(lambda n, x=x: x * usual(n)) for x in (0.1, 0.25, 3)}
    plan = [(x, 45) for x in (0.1, 3, 0.25, 0.1, 0.25, 3, 0.25, 0.1, 3, 0.25)]
    with bench() as site:
        site.learn(plant(regimes, plan, seed=0).ticks)
        assert len(site.hindsight()) == len(plan)
        live = plant(regimes, plan, seed=1, start=MONDAY + 86400).ticks
        assert len(site.replay(live, freeze=True)) == len(plan)

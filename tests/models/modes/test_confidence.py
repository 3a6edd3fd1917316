import numpy as np
import pytest
from scipy.special import expit

from modewatch.models.modes.confidence import agreement, fit_calibration
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import MONDAY, plant, usual
from modewatch.simulators.rig import bench
from modewatch.streaming.pipeline import Pipeline


def faint(side):
    """A side has a little more, and the traffic wanders as no filter's model has it."""

    def regime(rng, shape):
        more = np.where(np.arange(shape[1]) % 4 == side, 1.9, 1)
        wander = np.exp(rng.normal(0, 0.25, (shape[0] // 30, shape[1]))).repeat(30, 0)
        return 7.5 * rng.poisson(usual(shape[1]) / 80 * more * wander)

    return regime


def test_hindsight_agrees_with_sure_ticks_and_seldom_with_doubtful_ones():
    regimes, plan = {"a": faint(0), "b": faint(1)}, [(name, 40) for name in "ab" * 16]
    history, live = (plant(regimes, plan, seed=n, start=MONDAY + n * 86400).ticks for n in (0, 1))
    with bench() as site:
        site.learn(history)
        pipeline, said = Pipeline(site.store), []
        for tick in range(0, len(live), 3):
            pipeline.feed(live[tick : tick + 3])
            now = pipeline.status().areas["network"]
            said.append((now.ids[now.shown[0]], now.confidence[0]))
        pipeline.write()
        modes, confidence = map(np.array, zip(*said, strict=True))
        agreed = modes_at(site.hindsight(), 10 * live.numbers[2::3]) == modes
    sure = confidence > 0.9
    assert agreed[sure].mean() == pytest.approx(confidence[sure].mean(), abs=0.05)
    assert (confidence < 0.5).sum() >= 20
    assert agreed[confidence < 0.5].mean() < 0.3


def test_a_filter_that_is_too_sure_of_itself_is_found_out():
    rng = np.random.default_rng(0)
    odds = np.column_stack([rng.uniform(-7, 7, 20_000), np.zeros(20_000)])
    agrees = rng.random(len(odds)) < expit(0.3 * odds[:, 0] - 0.5)
    curve = fit_calibration(odds, np.zeros(len(odds), int), 1 - agrees, tick_s=60)
    chances = agreement(np.array([[3, 0], [6, 0]]), curve)
    assert chances == pytest.approx(expit([0.4, 1.3]), abs=0.06)

from itertools import product

import numpy as np
import pytest

from modewatch.models.modes.filter import Filter, best_path
from modewatch.models.timeline import UNDECIDED


def follow(evidence, filter_=None, **options):
    evidence = np.asarray(evidence, np.float32)[:, None]
    filter_ = filter_ or Filter.of(evidence.shape[2])
    alive = np.ones(evidence.shape[:2], bool)
    return filter_.follow(evidence, alive, span_s=10, **options)[0][:, 0]


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_beats_every_other(seed):
    evidence = np.random.default_rng(seed).normal(0, 4, (8, 1, 3))
    price = -np.log(0.018) + np.log(32)  # of a switch, at 900 s a row

    def worth(path):
        return evidence[np.arange(8), 0, path].sum() - price * np.count_nonzero(np.diff(path))

    path = best_path(evidence, np.zeros(8, bool), span_s=900)[:, 0]
    assert worth(path) == pytest.approx(max(worth(list(p)) for p in product(range(3), repeat=8)))


def test_one_spike_changes_nothing_however_large():
    states = follow([[0, -5]] * 30 + [[-1e6, 0]] + [[0, -5]] * 30)
    assert set(states) == {UNDECIDED, 0}


def test_a_clear_change_is_followed_within_a_minute():
    assert list(follow([[0, -9]] * 30 + [[-9, 0]] * 6)[-7::6]) == [0, 1]


def test_traffic_on_the_border_between_two_modes_does_not_flicker():
    lean = 0.3 * np.sin(np.arange(2000) / 60)
    evidence = np.column_stack([np.zeros(2000), lean])
    steadied = follow(evidence, contrast=np.array([[0, 3], [3, 0]]))
    assert np.count_nonzero(np.diff(follow(evidence)[20:])) > 5
    assert len(set(steadied[20:])) == 1


def test_a_refit_that_reorders_the_modes_keeps_the_current_one():
    before = Filter.of(2)
    follow([[-9, 0]] * 30, before)
    after = before.renumbered(["M1", "M2"], ["M2", "M3", "M1"])
    assert list(follow([[0, 0, 0]] * 3, after)) == [0, 0, 0]

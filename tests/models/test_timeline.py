from itertools import accumulate

import numpy as np
import pytest

from modewatch.models.forecast.semi_markov import Chain
from modewatch.models.timeline import Stay, between, dwell_times, modes_at, transition_counts


def timeline(*visits):
    starts = [0, *accumulate(60 * minutes for _, minutes in visits)]
    return [Stay(a, b, mode) for a, b, (mode, _) in zip(starts, starts[1:], visits, strict=False)]


def test_nothing_is_counted_across_a_gap():
    stays = timeline(("A", 5), ("B", 10), ("A", 20), ("no_data", 90), ("B", 40), ("A", 7))
    assert transition_counts(stays) == {("A", "B"): 1, ("B", "A"): 2}
    assert dwell_times(stays) == {"B": [600]}


def test_a_timeline_is_cut_and_read_at_its_exact_bounds():
    stays = [Stay(10, 20, "A"), Stay(30, 40, "B"), Stay(40, None, "C")]
    assert between(stays, 20, 45) == [Stay(30, 40, "B"), Stay(40, 45, "C")]
    found = modes_at(stays, np.array([9, 10, 20, 40, 999])).tolist()
    assert found == ["no_data", "A", "no_data", "C", "C"]


def test_the_chain_knows_how_long_a_mode_lasts_and_what_follows_it():
    chain = Chain(timeline(*[("A", 120), ("B", 30), ("C", 120)] * 20), [*"ABC"], horizon_s=3600)

    def ahead(mode, elapsed_min):
        chances = chain.chances(mode, elapsed_s=60 * elapsed_min, horizons_s=(900, 3600))
        assert chances.sum(1) == pytest.approx(1)
        return "".join("ABC"[i] for i in chances.argmax(1))

    assert [ahead("A", 10), ahead("B", 5), ahead("B", 28)] == ["AA", "BC", "CC"]


def test_a_new_mode_is_not_expected_to_last_for_ever():
    chain = Chain(timeline(("A", 60), ("B", 60), ("C", 20)), [*"ABC"], horizon_s=3600)
    soon, later = chain.chances("C", elapsed_s=1200, horizons_s=(900, 3600))[:, 2]
    assert later < soon < 0.9
    assert soon > 0.5


def test_the_only_mode_is_expected_to_go_on():
    chain = Chain(timeline(("A", 60)), ["A"], horizon_s=3600)
    assert chain.chances("A", elapsed_s=9e6, horizons_s=[3600]) == pytest.approx(1)

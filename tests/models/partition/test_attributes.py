"""Distances between attributes, and the graphs that carry them."""

import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from modewatch.models.features.moments import MOMENTS, Rows
from modewatch.models.measures import Measure
from modewatch.models.partition import Attribute, attribute_distances
from modewatch.models.partition.graph import dual, undirected
from modewatch.models.partition.profiles import Profiles

MONDAY = 1_772_409_600  # 2 March 2026, six days before the clocks change in New York


def textbook_dtw(a, b, band):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0
    for i, j in np.ndindex(len(a), len(b)):
        if band is None or abs(i - j) <= band:
            cost[i + 1, j + 1] = (a[i] - b[j]) ** 2 + min(
                cost[i, j], cost[i + 1, j], cost[i, j + 1]
            )
    return np.sqrt(cost[-1, -1])


@pytest.mark.parametrize(("steps", "band"), [(17, 0), (17, 3), (17, None), (2, 9), (1, None)])
def test_dtw_equals_the_textbook_recursion(steps, band):
    curves = np.random.default_rng(steps).random((70, steps))
    found = Attribute.curves(curves, band=band).distances()
    for row in (0, 66):
        expected = [textbook_dtw(curves[row], curve, band) for curve in curves]
        assert found[row] == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_shape_only_curves_ignore_the_volume():
    curves = np.array([[0, 5, 1], [100, 600, 200], [7, 7, 7]])
    assert Attribute.curves(curves, shape_only=True).distances()[0] == pytest.approx(
        [0, 0, np.hypot(1, 0.2)], abs=1e-6
    )


def test_histograms_are_wasserstein_1_apart():
    counts, bins = np.random.default_rng(0).integers(0, 9, (5, 8)), np.arange(8)
    expected = [wasserstein_distance(bins, bins, counts[0], other) for other in counts]
    assert Attribute.histograms(counts).distances()[0] == pytest.approx(expected, abs=1e-5)


def test_directions_compare_by_the_hausdorff_rule():
    # Node 0 has {0, 10}, node 1 has {10, 0}, and node 2 has {1}.
    attribute = Attribute.scalars(np.array([0, 10, 1, 10, 0]), owners=np.array([0, 1, 2, 0, 1]))
    assert attribute.distances()[0].tolist() == [0, 0, (9 + 1) / 2]
    assert attribute[np.array([2, 0])].distances_to(attribute).tolist() == [[5, 5, 0], [0, 0, 5]]


def test_attributes_are_rooted_rescaled_and_weighted():
    first = Attribute.scalars(np.array([0, 100, 400]), weight=3)
    second, constant = Attribute.scalars(np.array([0, 1, 0])), Attribute.scalars(np.ones(3))
    assert attribute_distances([first, second])[0] == pytest.approx([0, 0.75 / 2 + 0.25, 0.75])
    assert not attribute_distances([constant]).any()


def test_parallel_and_one_way_roads_become_one_edge_and_loops_none():
    roads = undirected(3, np.array([0, 1, 1, 2]), np.array([1, 0, 2, 2]), np.array([9.0, 4, 0, 1]))
    assert roads.toarray() == pytest.approx(np.array([[0, 4, 0], [4, 0, 0], [0, 0, 0]]), abs=1e-6)
    assert roads.nnz == 4


def test_the_dual_joins_segments_at_the_mean_of_their_lengths():
    graph = dual(np.array([0, 1, 1, 3]), np.array([1, 2, 3, 4]), np.array([10.0, 20, 30, 40]))
    assert graph.toarray().tolist() == [
        [0, 15, 20, 0],
        [15, 0, 25, 0],
        [20, 25, 0, 35],
        [0, 0, 35, 0],
    ]


def profiles(values, timezone="UTC"):
    moments = np.repeat(np.float32(values)[:, None], MOMENTS, 1)
    history = Rows(MONDAY + 3600 * np.arange(len(values)), 3600, moments)
    return Profiles.of(history, measure=Measure.SPEED, timezone=timezone)


def test_weeks_are_folded_on_the_local_clock():
    hours = np.arange(3 * 168)
    local = hours - 5 + (hours >= 6 * 24 + 7)
    curve = profiles((local % 24 == 8)[:, None] * 50, "America/New_York").curves[0]
    assert sorted(curve) == [0] * 161 + [50] * 7


def test_a_gap_is_filled_from_other_days_and_is_never_zero():
    day = 50 + 20 * np.sin(np.arange(168) % 24)
    values = np.column_stack([day] * 20 + [day + 10, day])
    values[48:72, 20], values[5:, 21] = np.nan, np.nan
    found = profiles(values)
    assert found.usable.tolist() == [True] * 21 + [False]
    assert found.curves[20] == pytest.approx(day + 10, abs=0.01)

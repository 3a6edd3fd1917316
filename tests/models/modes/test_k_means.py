import numpy as np
import pytest
from sklearn.cluster import KMeans

from modewatch.models.modes.k_means import k_means


def error(points, weight, labels):
    centres = np.array([np.average(points[labels == k], 0, weight[labels == k]) for k in {*labels}])
    return weight @ ((points - centres[labels]) ** 2).sum(1)


def test_its_error_is_scikit_learns():
    ratios = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        count, width = int(rng.integers(2, 9)), rng.integers(1, 8)
        points = 3 * rng.normal(size=(count, width))[rng.integers(count, size=200)]
        points += rng.normal(size=points.shape)
        weight = rng.exponential(size=len(points))
        peer = KMeans(count, n_init=5, random_state=0).fit(points, sample_weight=weight)
        ours = k_means(points, weight, count, tries=5)
        ratios.append(error(points, weight, ours) / peer.inertia_)
    assert np.mean(ratios) == pytest.approx(1, abs=0.01)
    assert max(ratios) < 1.15


def test_equal_points_and_a_centre_far_from_all_give_fewer_clusters():
    points, weight = np.repeat([[0.0], [1.0]], 3, axis=0), np.ones(6)
    assert len({*k_means(points, weight, 4, tries=2)}) == 2
    assert (
        k_means(points, weight, np.array([[0.2], [9], [0.7]]), tries=1).tolist()
        == [0] * 3 + [1] * 3
    )

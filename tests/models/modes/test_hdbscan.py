import math

import numpy as np
from hdbscan import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from modewatch.models.modes.hdbscan import NOISE, hdbscan


def test_it_finds_the_clusters_that_the_package_finds():
    agreements, counts = [], set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        count, width, size = rng.integers(1, 8), rng.integers(1, 6), rng.integers(30, 400)
        planted = rng.choice(count, size, p=rng.dirichlet(np.ones(count)))
        points = rng.normal(size=(size, width)) * rng.uniform(0.3, 2, count)[planted, None]
        points += 6 * rng.normal(size=(count, width))[planted]
        least = int(rng.integers(3, 15))
        neighbours = math.ceil(least / 2)
        usual = np.median(
            NearestNeighbors(n_neighbors=neighbours).fit(points).kneighbors()[0][:, -1]
        )
        peer = HDBSCAN(least, neighbours, float(usual), approx_min_span_tree=False)
        theirs, ours = peer.fit_predict(points), hdbscan(points, least=least, neighbours=neighbours)
        agreements.append(adjusted_rand_score(theirs, ours))
        counts.add(ours.max() + 1)
    # Many pairs are equally far apart, and the two break those ties in different orders.
    assert np.median(agreements) == 1
    assert np.quantile(agreements, 0.1) > 0.95
    assert counts >= {0, 2, 3, 4}


def test_equal_points_are_clusters_and_a_lone_one_is_noise():
    points = np.array([[0.0]] * 5 + [[1.0]] * 5 + [[9.0]])
    *clustered, lone = hdbscan(points, least=3, neighbours=2)
    assert adjusted_rand_score([0] * 5 + [1] * 5, clustered) == 1
    assert lone == NOISE

"""Other ways to find traffic modes, scored on the same simulated runs as Modewatch.

`batch/` methods see the whole run. `online/` methods label each sample from the past alone, cold
or after a training run on the same network. Their settings come from a grid search on network
seed 1. The k-means variants and the HMM are told the number of modes.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import hdbscan
import numpy as np
import polars as pl
from hmmlearn.hmm import GaussianHMM
from river import cluster
from scipy.special import softmax
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

from modewatch.models.evaluation import SAMPLES_PER_MIN, Array, Scores, score_labels

TRUE_MODES = 4  # the scenarios of the `paper`, `shuffled` and `daily` schedules
WINDOWS_MIN = (5, 10, 15, 30)
HDBSCAN_SCL, HDBSCAN_BETA, HDBSCAN_GAMMA = 0.05, 0.5, 0.5  # the paper's three parameters
HMM_WINDOW_MIN, HMM_COMPONENTS, HMM_RESTARTS = 1, 5, 10
TINY = 1e-9  # keeps an empty road from dividing by zero

# A fresh model, its window in minutes, and how many windows are averaged.
RIVER: dict[str, tuple[Callable[[], Any], int, int]] = {
    "kmeans4": (
        partial(cluster.KMeans, TRUE_MODES, halflife=0.3, mu=0.06, sigma=0.001, seed=0), 5, 1,
    ),
    "streamkmeans4": (
        partial(cluster.STREAMKMeans, 30, TRUE_MODES, halflife=0.7, mu=0.07, sigma=0.001, seed=0),
        2, 2,
    ),
    "dbstream": (partial(cluster.DBSTREAM, 0.58, 0.001, intersection_factor=0.9), 5, 1),
    "denstream": (
        partial(cluster.DenStream, 0.001, 0.5, 3, 0.4, n_samples_init=20, stream_speed=1), 5, 1,
    ),
}  # fmt: skip

Result = tuple[Array, float | None]
"""A label per sample, and the silhouette in the method's own feature space."""


def peer_scores(
    run_dir: Path, train_dir: Path | None = None, *, only: str | tuple[str, ...] = ""
) -> dict[str, Scores]:
    """The keys of `score_labels`, and `silhouette`, for each method.

    `only` keeps the methods whose names start so. `online/hmm` needs `train_dir`.
    """
    queues, truth = _load(run_dir)
    train = _load(train_dir)[0] if train_dir else None
    report = {}
    for name, method in _methods(queues, train).items():
        if name.startswith(only):
            labels, silhouette = method()
            report[name] = score_labels(truth, labels) | {"silhouette": silhouette}
    return report


def _methods(queues: Array, train: Array | None) -> dict[str, Callable[[], Result]]:
    methods: dict[str, Callable[[], Result]] = {}
    for minutes in WINDOWS_MIN:
        methods[f"batch/paper_hdbscan_{minutes}min"] = partial(_paper_hdbscan, queues, minutes)
        methods[f"batch/paper_kmeans_{minutes}min"] = partial(_paper_kmeans, queues, minutes)
    methods["batch/hmm"] = partial(_gaussian_hmm, queues, None)
    for name, settings in RIVER.items():
        methods[f"online/{name}"] = partial(_river, queues, train, *settings)
    if train is not None:
        methods["online/hmm"] = partial(_gaussian_hmm, queues, train)
    return methods


def _paper_hdbscan(queues: Array, minutes: int) -> Result:
    points = _paper_features(queues, minutes)
    size = max(2, math.ceil(len(points) * HDBSCAN_SCL))
    k = math.ceil(size * HDBSCAN_BETA)
    distances = NearestNeighbors(n_neighbors=k).fit(points).kneighbors()[0][:, -1]
    epsilon = HDBSCAN_GAMMA * float(np.median(distances))
    model = hdbscan.HDBSCAN(size, k, cluster_selection_epsilon=epsilon, core_dist_n_jobs=1)
    labels = model.fit_predict(points)
    return per_sample(labels, minutes, len(queues)), _silhouette(points, labels)


def _paper_kmeans(queues: Array, minutes: int) -> Result:
    points = _paper_features(queues, minutes)
    labels = KMeans(TRUE_MODES, n_init=10, random_state=0).fit_predict(points)
    return per_sample(labels, minutes, len(queues)), _silhouette(points, labels)


def _paper_features(queues: Array, minutes: int) -> Array:
    """Z-scored μ, σ, δ and τ of each approach in each window."""
    windows = _windows(queues, minutes)
    centred = windows - windows.mean(1, keepdims=True)
    tau = (centred[:, 1:] * centred[:, :-1]).sum(1) / ((centred**2).sum(1) + TINY)
    features = np.hstack([windows.mean(1), windows.std(1), np.diff(windows, axis=1).mean(1), tau])
    return np.asarray((features - features.mean(0)) / (features.std(0) + TINY))


def _river(
    queues: Array, train: Array | None, make: Callable[[], Any], minutes: int, smooth: int
) -> Result:
    """Every `minutes`, learn from the last `smooth` windows, then label them."""
    model, points, found = make(), _shapes(queues, minutes, smooth), []
    for point in () if train is None else _shapes(train, minutes, smooth):
        model.learn_one(dict(enumerate(point.tolist())))
    for point in points:
        row = dict(enumerate(point.tolist()))
        model.learn_one(row)
        try:
            found.append(model.predict_one(row))
        except ValueError:  # STREAMKMeans has no centres before its first chunk
            found.append(-1)
    labels = np.array(found)
    return per_sample(labels, minutes, len(queues), causal=True), _silhouette(points, labels)


def _gaussian_hmm(queues: Array, train: Array | None) -> Result:
    """On principal components: Viterbi in batch, forward filtering after `train`."""
    points = _shapes(queues, HMM_WINDOW_MIN)
    seen = points if train is None else _shapes(train, HMM_WINDOW_MIN)
    pca = PCA(HMM_COMPONENTS, random_state=0).fit(seen)
    seen, points = pca.transform(seen), pca.transform(points)
    prior = {"startprob_prior": 2.0, "transmat_prior": 1.1, "covars_prior": 1e-4}
    fits = [
        GaussianHMM(TRUE_MODES, n_iter=50, random_state=seed, **prior).fit(seen)
        for seed in range(HMM_RESTARTS)
    ]
    model = max(fits, key=lambda fit: fit.score(seen))
    labels = model.predict(points) if train is None else _forward_filter(model, points)
    spread = per_sample(labels, HMM_WINDOW_MIN, len(queues), causal=train is not None)
    return spread, _silhouette(points, labels)


def _forward_filter(model: GaussianHMM, points: Array) -> Array:
    spread = np.sqrt(np.diagonal(model.covars_, axis1=1, axis2=2))
    belief, labels = np.full(TRUE_MODES, 1 / TRUE_MODES), np.zeros(len(points), int)
    for i, point in enumerate(points):
        evidence = norm.logpdf(point, model.means_, spread).sum(1)
        belief = softmax(np.log(belief @ model.transmat_) + evidence)
        labels[i] = belief.argmax()
    return labels


def _load(run_dir: Path) -> tuple[Array, Array]:
    """Queues as a (time, approach) matrix, and the true scenario of each row."""
    feed, truth = pl.read_csv(run_dir / "queues.csv"), pl.read_csv(run_dir / "truth.csv")
    table = feed.pivot(on="approach", index="time", values="queue_m")
    segments = np.searchsorted(truth["start"].to_numpy(), table["time"].to_numpy(), "right") - 1
    scenarios = np.unique(truth["label"].to_numpy(), return_inverse=True)[1]
    return table.drop("time").to_numpy(), scenarios[segments]


def _windows(queues: Array, minutes: int) -> Array:
    """(window, sample, approach), without the last part-window."""
    size = minutes * SAMPLES_PER_MIN
    return queues[: len(queues) // size * size].reshape(-1, size, queues.shape[1])


def _shapes(queues: Array, minutes: int, smooth: int = 1) -> Array:
    """Mean log queues at unit length: where the queues are, not how long they are overall."""
    means = _windows(np.log1p(queues), minutes).mean(1)
    points = np.array([means[max(0, i + 1 - smooth) : i + 1].mean(0) for i in range(len(means))])
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + TINY))


def per_sample(labels: Array, minutes: int, samples: int, *, causal: bool = False) -> Array:
    """Spread window labels over their samples. A causal label starts when its window closes."""
    size = minutes * SAMPLES_PER_MIN
    index = (np.arange(samples) + 1) // size - 1 if causal else np.arange(samples) // size
    return np.where(index < 0, -1, labels[np.clip(index, 0, len(labels) - 1)])


def _silhouette(points: Array, labels: Array) -> float | None:
    points, labels = points[labels >= 0], labels[labels >= 0]
    if not 1 < len(set(labels)) < len(labels):
        return None
    return round(float(silhouette_score(points, labels)), 3)

"""Two yardsticks for real streets. Both follow one-minute levels through a sticky filter."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.linalg import eigh
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.covariance import ledoit_wolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from modewatch.models.evaluation import SAMPLES_PER_MIN, Array, Scores, score_labels

from .peers import TRUE_MODES, per_sample
from .runs import Run

STAY = 0.99  # a minute
SMOOTH_MIN, LAG_MIN, SWITCH_COST = 3, 6, 7


def ceiling(train: Run, test: Run, files: Sequence[str]) -> Scores:
    """A shrunk discriminant that is trained on the truth, at the settings that suit `test` best."""
    results = []
    for root in (False, True):
        (x, y), (later, truth) = _minutes(train, files, root), _minutes(test, files, root)
        priors = np.full(TRUE_MODES, 1 / TRUE_MODES)
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=priors).fit(x, y)
        results += [_follow(w * model.decision_function(later), truth) for w in (0.25, 0.5, 1)]
    return max(results, key=lambda scores: scores["ari"])


def slow_hmm(train: Run, test: Run) -> Scores:
    """k-means on the slowest components, then rounds of Viterbi and a discriminant. Told K."""
    (x, _), (later, truth) = (_minutes(run, ["queues.csv"], False) for run in (train, test))
    x, later = _shape(x), _shape(later)
    points = uniform_filter1d(_slow_components(x), 9, axis=0)
    labels = KMeans(TRUE_MODES, n_init=6, random_state=0).fit_predict(points)
    for _ in range(4):
        weights, offsets = _discriminant(x, labels)
        labels = _viterbi(0.5 * (x @ weights + offsets))
    weights, offsets = _discriminant(x, labels)
    return _follow(0.4 * (later @ weights + offsets), truth)


def _minutes(run: Run, files: Sequence[str], root: bool) -> tuple[Array, Array]:
    """One row of levels a minute, and each row's true label."""
    parts = []
    for name in files:
        table = pl.read_csv(
            run.folder / name, schema_overrides={"intersection": str, "approach": str}
        )
        value = pl.col(table.columns[-1])
        table = table.group_by(pl.col("time").str.slice(0, 16), "approach").agg(
            level=(value.sqrt() if root else value.log1p()).mean()
        )
        wide = table.pivot("approach", index="time", sort_columns=True).sort("time")
        parts.append(wide.drop("time").fill_null(strategy="forward").fill_null(0).to_numpy())
    return np.hstack(parts), np.unique(run.labels()[::SAMPLES_PER_MIN], return_inverse=True)[1]


def _follow(evidence: Array, truth: Array) -> Scores:
    count = evidence.shape[1]
    belief, labels = np.full(count, 1 / count), []
    for row in evidence:
        belief = softmax(np.log(STAY * belief + (1 - STAY) / count) + row)
        labels.append(belief.argmax())
    truth = np.repeat(truth, SAMPLES_PER_MIN)
    return score_labels(truth, per_sample(np.array(labels), 1, len(truth), causal=True))


def _shape(levels: Array) -> Array:
    return levels / np.sqrt(uniform_filter1d((levels**2).sum(1), SMOOTH_MIN, origin=1))[:, None]


def _slow_components(x: Array) -> Array:
    z = uniform_filter1d(x - x.mean(0), SMOOTH_MIN, axis=0)
    z = z / np.sqrt(z.var(0) + 0.2 * np.median(z.var(0)))
    now, lagged = ledoit_wolf(z)[0], z[LAG_MIN:].T @ z[:-LAG_MIN] / len(z)
    now = 0.8 * now + 0.2 * np.eye(len(now)) * np.trace(now) / len(now)
    memory, axes = eigh((lagged + lagged.T) / 2, now)
    return z @ axes[:, 1 - TRUE_MODES :] * np.sqrt(np.maximum(memory[1 - TRUE_MODES :], 0))


def _discriminant(x: Array, labels: Array) -> tuple[Array, Array]:
    centres = np.array([x[labels == k].mean(0) for k in range(labels.max() + 1)])
    rest = x - centres[labels]
    unit = np.sqrt(rest.var(0) + 0.1 * np.median(rest.var(0)))
    covariance = ledoit_wolf(rest / unit)[0] + 0.05 * np.eye(len(unit))
    weights = np.linalg.solve(covariance, (centres / unit).T) / unit[:, None]
    return weights, -0.5 * (centres * weights.T).sum(1)


def _viterbi(evidence: Array) -> Array:
    best, back = np.zeros(evidence.shape[1]), []
    for row in evidence:
        switch = best.max() - SWITCH_COST
        back.append(np.where(best >= switch, np.arange(len(best)), best.argmax()))
        best = np.maximum(best, switch) + row
    path = [best.argmax()]
    for sources in back[:0:-1]:
        path.append(sources[path[-1]])
    return np.unique(path[::-1], return_inverse=True)[1]

"""How well a run of labels agrees with the truth, sample by sample."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, v_measure_score

SAMPLE_S = 10
SAMPLES_PER_MIN = 60 // SAMPLE_S
HOLD_MIN = 10  # a switch is detected once the label has stayed right this long, not by a flicker

Array = NDArray[Any]
Scores = dict[str, Any]


def score_labels(truth: Array, labels: Array) -> Scores:
    """Agreement sample by sample. Samples without a label (-1) count as one more cluster.

    `median_delay_min` is None if the truth never switches, or half of its switches are missed.
    """
    right = _matches(truth, labels)
    switches = np.flatnonzero(np.diff(truth)) + 1
    delays_min = [_delay_min(visit) for visit in np.split(right, switches)[1:]]
    delay_min = float(np.median(delays_min)) if delays_min else math.inf
    known = labels[labels >= 0]
    return {
        "ari": round(float(adjusted_rand_score(truth, labels)), 3),
        "v_measure": round(float(v_measure_score(truth, labels)), 3),
        "accuracy": round(float(right.mean()), 3),
        "modes": len(np.unique(known)),
        "noise": round(float(np.mean(labels < 0)), 3),
        "switches": int(np.count_nonzero(np.diff(known))),
        "true_switches": len(switches),
        "missed_switches": delays_min.count(math.inf),
        "median_delay_min": round(delay_min, 1) if delay_min < math.inf else None,
    }


def _matches(truth: Array, labels: Array) -> Array:
    """Where the label is right, under the best one-to-one pairing of labels with scenarios."""
    ids = np.unique(labels[labels >= 0])
    overlap = [[np.sum((truth == t) & (labels == i)) for i in ids] for t in range(truth.max() + 1)]
    right = np.zeros(len(truth), bool)
    scenarios, columns = linear_sum_assignment(np.array(overlap), maximize=True)
    for scenario, column in zip(scenarios, columns, strict=True):
        right |= (truth == scenario) & (labels == ids[column])
    return right


def _delay_min(right: Array) -> float:
    hold = HOLD_MIN * SAMPLES_PER_MIN
    held = np.flatnonzero(np.convolve(right, np.ones(hold), "valid") == hold)
    return float(held[0] / SAMPLES_PER_MIN) if len(held) else math.inf

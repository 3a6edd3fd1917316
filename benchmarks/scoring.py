"""Score a timeline of network modes against a simulated run's truth."""

import csv
import io
import math
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, v_measure_score

from modewatch.simulators.recording import PERIOD_S
from modewatch.simulators.schedules import RAMP

SAMPLES_PER_MIN = 60 // PERIOD_S
HOLD_MIN = 10  # a switch is detected once the label has stayed right this long, not by a flicker
NO_MODE = ("unknown", "no_data", "learning")

Array = NDArray[Any]
Scores = dict[str, Any]


def score_timeline(timeline_csv_text: str, truth_path: Path) -> Scores:
    """Score the output of `export timeline`, with the keys of `score_labels`.

    Every sample of the run counts, except in ramps, where only modes and switches are counted.
    Raises ValueError if the network has no mode at any scored time.
    """
    truth = _rows(truth_path.read_text(encoding="utf-8"))
    times = np.arange(_seconds(truth[0]["start"]), _seconds(truth[-1]["end"]), PERIOD_S)
    scenarios = _sample(truth, "label", times)
    network = (row for row in _rows(timeline_csv_text) if row["level"] == "network")
    modes = _sample(network, "mode", times)
    labels = np.where(np.isin(modes, NO_MODE), -1, _numbered(modes))
    scored, known = scenarios != RAMP, labels[labels >= 0]
    if not (labels[scored] >= 0).any():
        raise ValueError(f"the timeline holds no network mode during the run of {truth_path}")
    scores = score_labels(_numbered(scenarios[scored]), labels[scored])
    return scores | {"modes": len(set(known)), "switches": int(np.count_nonzero(np.diff(known)))}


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


def _rows(csv_text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(csv_text)))


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp() if time else math.inf


def _sample(rows: Iterable[dict[str, str]], column: str, times: Array) -> Array:
    """The value of `column` in force at each time. A row's end is exclusive, or empty if open."""
    values = np.full(len(times), "no_data", dtype=object)
    for row in rows:
        values[(times >= _seconds(row["start"])) & (times < _seconds(row["end"]))] = row[column]
    return values.astype(str)


def _numbered(names: Array) -> Array:
    return np.unique(names, return_inverse=True)[1]

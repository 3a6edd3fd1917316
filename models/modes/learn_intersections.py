"""Learning the intersections' shared model, by the same hybrid as the network's modes."""

import numpy as np

from ..arrays import Floats
from ..features.moments import Rows
from ..features.windows import Windows
from ..measures import Measure
from ..reductions import mean_between, quantile_seen
from .clustering import cluster
from .intersections import IntersectionModel, LoadScale
from .library import LocalModes, Mode
from .validation import WindowSeries, squared_distances

MAX_LOCAL_MODES = 4  # what a glance at a map can tell apart
MAX_POINTS = 2000  # windows, over all the sampled intersections
MIN_SAMPLED, MAX_SAMPLED = 24, 200  # intersections, however long or short the history
USUAL_QUANTILE = 0.95
MIN_SPREAD = 0.04  # of the largest centre's length: noiseless input must not give endless evidence

_GRADES = (
    ("Usual",),
    ("Light", "Heavy"),
    ("Light", "Moderate", "Heavy"),
    ("Free", "Light", "Moderate", "Heavy"),
)
"""By the number of modes. Heavy means heavy for this city."""


def fit_load_scale(level: Floats, measure: Measure) -> LoadScale:
    """From a sample (row, approach) of every approach's history."""
    if measure.is_queue:
        return LoadScale(None, falling=False)
    usual = quantile_seen(level, USUAL_QUANTILE)
    return LoadScale(np.maximum(usual, 1), falling=measure is Measure.SPEED)


def sample_size(windows: Windows) -> int:
    """How many intersections to learn from."""
    return min(max(MIN_SAMPLED, MAX_POINTS // len(windows)), MAX_SAMPLED)


def learn_local_modes(
    points: Floats,
    rows: Rows,
    windows: Windows,
    load_scale: LoadScale,
    *,
    tick_s: int,
    previous: LocalModes | None,
) -> LocalModes:
    """From some intersections' `points` (row, intersection, 2), over the network's windows."""
    series = _series(mean_between(points, windows.first, windows.stop), windows)
    current = None
    if previous:
        current = squared_distances(series.points, previous.model.centres).argmin(1)
    labels = cluster(series, [np.ones(2)], series.points, most=MAX_LOCAL_MODES, current=current)
    labels = np.argsort(np.argsort(series.centres(labels)[:, 0]))[labels]
    centres = series.centres(labels).astype(np.float32)
    spread = np.sqrt(series.error(labels) / series.duration_s.sum() / 2)
    spread = max(spread, MIN_SPREAD * np.linalg.norm(centres, axis=1).max(), 1e-3)

    names = dict(previous.names | {m.id: m.name for m in previous.modes}) if previous else {}
    issued = dict(enumerate(previous.issued, 1)) if previous else {}
    shares = np.bincount(labels, series.duration_s) / series.duration_s.sum()
    modes = []
    for name, centre, share in zip(
        _names(centres, previous), centres, shares.tolist(), strict=True
    ):
        # The name is what an operator learns, so an id stands for one name.
        id_ = next((id_ for id_ in names if names[id_] == name), f"L{len(issued) + 1}")
        names[id_], issued[int(id_[1:])] = name, centre
        modes.append(Mode(id_, name, share))
    model = IntersectionModel(load_scale, centres, float(spread))
    latest = slice(-MAX_POINTS, None)
    some = points[latest, :: -(-points.shape[1] // MIN_SAMPLED)]
    calibration = model.calibration(some, rows[latest], tick_s=tick_s)
    until = int(rows.end[-1])
    return LocalModes(tuple(modes), model, tuple(issued.values()), names, calibration, until)


def _series(points: Floats, windows: Windows) -> WindowSeries:
    """One intersection's windows after another's. Of a long history, each gives another part."""
    sampled = points.shape[1]
    length = min(len(windows), MAX_POINTS // sampled)
    who = np.arange(sampled).repeat(length)
    offsets = np.linspace(0, len(windows) - length, sampled).round().astype(int)
    when = (offsets[:, None] + np.arange(length)).ravel()
    after_gap = windows.after_gap[when] | (np.diff(who, prepend=-1) != 0)
    series = WindowSeries(
        points[when, who].astype(float), windows.duration_s[when], after_gap, False
    )
    return series.only(~np.isnan(series.points[:, 0]))


def _names(centres: Floats, previous: LocalModes | None) -> list[str]:
    """Of centres in the order of their load. A close call keeps the name that it had."""
    former = {mode.name for mode in previous.modes} if previous else set()
    names: list[str] = []
    for grade, (load, excess) in zip(_GRADES[len(centres) - 1], centres.tolist(), strict=True):
        uneven = f"{grade} on one side"
        needed = load * (1 + (grade in former) / 4 - (uneven in former) / 4)
        names.append(uneven if names and excess > needed else grade)
    return names

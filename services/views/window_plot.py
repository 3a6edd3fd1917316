"""The two-dimensional plot of a scope's windows, each with its mode."""

import warnings
from datetime import datetime
from importlib.util import find_spec
from typing import Literal

import numpy as np
from pydantic import BaseModel

from ...models.arrays import Floats, Ints
from ...models.modes.library import AreaModes, Library
from ...models.modes.tracker import MIN_COVERAGE
from ...models.reductions import filled
from ...models.timeline import modes_at
from ...streaming.calendar import SiteCalendar
from ...streaming.errors import InputError, StateError
from ...streaming.events import NETWORK
from ...streaming.refit.sample import evenly
from ...streaming.store import Store
from ...streaming.store.history import History
from .cards import area_of

MIN_UMAP_POINTS = 20  # it builds a graph of each point's 15 nearest


def pca(points: Floats) -> tuple[Floats, Floats]:
    """The points on their first two principal axes, and the share of variance along each."""
    if not np.ptp(points, axis=0).any():
        return np.zeros((len(points), 2)), np.zeros(2)
    centred = np.pad(points - points.mean(0, dtype=float), ((0, 0), (0, 1)))  # at least two axes
    variances, axes = np.linalg.eigh(centred.T @ centred)  # scikit-learn takes a second to load
    axes = axes[:, :-3:-1] * np.where(axes[:, :-3:-1].sum(0) < 0, -1, 1)  # no refit mirrors it
    return centred @ axes, variances[:-3:-1].clip(0) / variances.sum()


def umap(points: Floats) -> Floats:
    """Needs the `umap` extra, and at least `MIN_UMAP_POINTS`."""
    with warnings.catch_warnings(action="ignore"):  # of TensorFlow, and that a seed needs one core
        from umap import UMAP

        return np.asarray(UMAP(random_state=0).fit_transform(points), float)


MAX_ROWS, MAX_COLUMNS, MAX_POINTS = 4500, 250, 1500
VISIT_ROWS = 120  # of each mode's latest, so that a rare mode is on the map too

Method = Literal["pca", "umap"]


class WindowMap(BaseModel):
    """The lists hold one item for each window."""

    scope: str
    library: int
    method: Method
    methods: list[Method]
    """Those that are installed."""
    explained: list[float] | None
    """The share of the variance along each axis, for PCA."""
    x: list[float]
    y: list[float]
    mode: list[str]
    start: list[datetime]
    duration_s: list[int]


def window_map(
    store: Store, scope: str = NETWORK, library: Library | None = None, *, method: Method = "pca"
) -> WindowMap:
    """Of the latest history that the modes were learned from. UMAP first compiles, for a minute."""
    methods: list[Method] = ["pca", "umap"] if find_spec("umap") else ["pca"]
    if method not in methods:
        raise InputError("UMAP is not installed; install modewatch[umap], or use PCA")
    library, area = area_of(store, scope, library)
    site, prototypes = store.site(), area.prototypes
    history = History(store, site.tick_s)
    chosen = evenly(np.arange(len(prototypes.columns)), MAX_COLUMNS)
    rows = history.read(_starts(history.starts(), area), prototypes.columns[chosen])
    if not (rows := rows.covered(MIN_COVERAGE)):
        raise StateError("the history that these modes were learned from is gone; learn again")
    windows = history.windows(rows)
    shown = evenly(np.arange(len(windows)), MAX_POINTS)
    points = filled(windows.features.level[shown]) / prototypes.noise[chosen]
    if len(points) < MIN_UMAP_POINTS:
        method = "pca"
    plane, explained = pca(points) if method == "pca" else (umap(points), None)
    calendar = SiteCalendar.of(site)
    return WindowMap(
        scope=scope,
        library=library.version,
        method=method,
        methods=methods,
        explained=None if explained is None else explained.round(3).tolist(),
        x=plane[:, 0].round(4).tolist(),
        y=plane[:, 1].round(4).tolist(),
        mode=modes_at(area.stays, rows.start[windows.middle[shown]]).tolist(),
        start=[calendar.local(time) for time in rows.start[windows.first[shown]].tolist()],
        duration_s=windows.duration_s[shown].astype(int).tolist(),
    )


def _starts(stored: Ints, area: AreaModes) -> Ints:
    modes = modes_at(area.stays, stored)
    parts = [stored[modes == mode][-VISIT_ROWS:] for mode in area.ids]
    return np.unique(np.concatenate([stored[modes != "no_data"][-MAX_ROWS:], *parts]))

"""From the history of the network or a zone to the prototypes of its modes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..features.moments import LEVEL, VALUE, Rows, Trait
from ..features.smoothing import RECENT_S, SETTLED_S, SmoothedRows
from ..features.windows import Windows
from ..measures import HISTORY_ROW_S, RULES, Measure
from ..reductions import mean_between, mean_by, mean_seen
from .apartness import by_chance
from .clustering import cluster
from .discriminant import centres_of, fit_discriminant, with_guesses
from .plan_effects import PlanEffects, PlanHistory
from .prototypes import Prototypes, trait_points
from .tracker import fit_in_hindsight, hindsight_features
from .traits import split_by_traits
from .validation import LASTING_SHARE, WindowSeries, renumber

OUTLYING = 0.05  # of the rows of a mode seen once lie beyond its usual distance; later, fewer
CACHED_CELLS = 2**17  # rows × approaches whose features stay in the processor's cache


@dataclass(frozen=True)
class AreaHistory:
    """An area's history. Its rows have the columns that `Prototypes` will have."""

    smoothed: SmoothedRows
    windows: Windows
    measure: Measure
    columns: Ints
    others: dict[str, Ints] = field(default_factory=dict)
    other_columns: bool = False
    """Whether the same streets are seen by other columns than the last modes were learned on."""
    stretched: bool = False
    """Whether some rows were cut from longer ones."""
    plans: PlanHistory | None = None

    @property
    def responses(self) -> list[Floats]:
        """Of each measure's columns."""
        parts = ({self.measure: self.columns} | self.others).items()
        return [np.full(len(own), RULES[measure].response, np.float32) for measure, own in parts]

    @property
    def followed(self) -> SmoothedRows:
        """The columns of the site's measure."""
        return self.smoothed.columns(np.arange(len(self.columns)))


def learn_prototypes(
    past: AreaHistory, *, tick_s: int, current: Ints | None = None, kept: Ints | None = None
) -> tuple[Prototypes, Ints]:
    """And each row's mode. `current` gives each row's family under the modes in force, or -1.

    The rows that `kept` gives the same number, from 0, are a mode whatever the tests say.
    """
    windows, width = past.windows, len(past.columns)
    features = windows.features
    families, effects = _by_demand(past, current)

    size = centres_of(features.mu + features.sigma, families).max(0)[:width]
    modes, traits = families, tuple[Trait, ...]()
    # Slower feeds have too few samples in a visit to show σ, δ or τ, and a plan's cycle sets them.
    if tick_s <= HISTORY_ROW_S and not past.stretched and effects is None:
        means = WindowSeries(features.mu[:, :width], windows.duration_s, windows.after_gap)
        modes, traits = split_by_traits(families, means, _window_traits(past, size))
    family = families[np.unique(modes, return_index=True)[1]]

    fitter = _Fitter(past, _under_any_plan(past, effects), traits, size)
    labels = windows.of_rows(modes)
    for _ in range(2 * (len(family) > 1)):
        labels, family = _by_rows(fitter, labels, family)
    if kept is not None:
        modes, labels = np.unique(
            np.where(kept < 0, labels, len(family) + kept), return_inverse=True
        )
        family = renumber(np.r_[family, len(family) + np.arange(kept.max() + 1)][modes])
    prototypes = fitter.fit(labels, family)
    if past.others:
        own, run = fitter.levels[:, :width], _run(past.smoothed.rows)
        by_own_level = fit_discriminant(own, labels, run=run)[0]
        prototypes = replace(prototypes, by_own_level=by_own_level)
    return replace(prototypes, reach=_reach(prototypes, past.smoothed, labels)), labels


def _window_traits(past: AreaHistory, size: Floats) -> dict[Trait, Floats]:
    """The mean of each trait (window, approach), from a few windows' rows at a time."""
    smoothed, windows = past.followed, past.windows
    parts: dict[Trait, list[Floats]] = {trait: [] for trait in Trait}
    count = min(len(windows), math.ceil(len(smoothed.rows) * len(size) / CACHED_CELLS))
    for some in np.array_split(np.arange(len(windows)), count):
        first, stop = windows.first[some], windows.stop[some]
        by_row = hindsight_features(smoothed[first[0] : stop[-1] + _run(smoothed.rows)])
        for trait, means in parts.items():
            means.append(mean_between(by_row.trait(trait, size), first - first[0], stop - first[0]))
    return {trait: np.vstack(means) for trait, means in parts.items()}


def _by_demand(past: AreaHistory, current: Ints | None) -> tuple[Ints, Floats | None]:
    """Each window's family, and what plans add to each row, if that had to be taken out.

    The families found at first show better what the plans add, so there is a second round.
    """
    if past.plans is None:
        return _families(past, current), None
    rows, modes = past.followed.rows, current
    plans = PlanEffects(rows, _with_jams_tempered(rows.level, past)[0], past.plans)
    for _ in range(2):
        effects = plans.fit(modes)
        families = _families(past, current, effects)
        modes = past.windows.of_rows(families)
    return families, effects if np.abs(effects).max() > 1e-3 else None


def _under_any_plan(past: AreaHistory, effects: Floats | None) -> Floats:
    """The rows' levels, with the plans dealt out anew.

    Otherwise a mode would be known by its usual plan, and would last for as long as that ran.
    """
    level = np.ascontiguousarray(past.smoothed.rows.level)
    if effects is None:
        return level
    run = 2 * _run(past.smoothed.rows)
    others = np.random.default_rng(0).permutation(effects[::run]).repeat(run, 0)[: len(level)]
    change = widen(others - effects, level.shape[1], 0)
    dealt: Floats = level + ((1 + level) * np.expm1(change) if past.measure.is_queue else change)
    return dealt


def _families(past: AreaHistory, current: Ints | None, effects: Floats | None = None) -> Ints:
    windows, features = past.windows, past.windows.features
    points, responses = _with_jams_tempered(features.level, past)
    if effects is not None:
        added = widen(mean_between(effects, windows.first, windows.stop), points.shape[1], 0)
        points = np.maximum(points - added, 0)
    current = None if current is None else current[windows.middle]
    old = _established(points, windows.duration_s)
    parts = np.split(old, np.cumsum([*map(len, responses)])[:-1])
    responses = [own[part] for own, part in zip(responses, parts, strict=True) if part.any()]
    levels = WindowSeries(points[:, old], windows.duration_s, windows.after_gap)
    return cluster(levels, responses, features.mu[:, old], current=current)


def _established(points: Floats, duration_s: Floats) -> Mask:
    """The columns that say which modes there are. Newcomers would make their days seem new."""
    seen = ~np.isnan(points)
    old = np.asarray(seen[: np.searchsorted(duration_s.cumsum(), duration_s.sum() / 2) + 1].any(0))
    return old if seen[:, old].any(1).all() else np.ones_like(old)


def _with_jams_tempered(level: Floats, past: AreaHistory) -> tuple[Floats, list[Floats]]:
    """The levels, and their responses.

    Near capacity, a little more demand makes a queue many times as long. So queues are compared by
    the log of their level, or a heavy visit to a mode would pass for another.
    """
    if not past.measure.is_queue:
        return level, past.responses
    (response, *others), width = past.responses, len(past.columns)
    usual = np.nan_to_num(mean_seen(level[:, :width])) + 1e-3
    tempered = np.hstack([np.log1p(level[:, :width]), level[:, width:]])
    return tempered, [response * usual / (1 + usual) / np.log1p(usual), *others]


@dataclass(frozen=True)
class _Fitter:
    """What stays the same while the labels are refined."""

    past: AreaHistory
    levels: Floats
    """Of the rows, to tell the modes apart by."""
    traits: tuple[Trait, ...]
    size: Floats

    def fit(self, labels: Ints, family: Ints) -> Prototypes:
        """`labels` gives each row's mode, and `family` each mode's family. Any reach is 1."""
        past, rows, by_traits = self.past, self.past.smoothed.rows, None
        by_level, noise = fit_discriminant(self.levels, labels, run=_run(rows))
        if self.traits:
            points = trait_points(hindsight_features(past.followed), self.traits, self.size)
            settled = _settled(rows, labels)
            by_traits = fit_discriminant(points[settled], labels[settled], run=_run(rows))[0]
        typical = with_guesses(mean_by(rows.moments, labels)[:, : LEVEL + 1])
        return Prototypes(
            columns=past.columns,
            others=past.others,
            noise=noise.astype(np.float32),
            response=np.concatenate(past.responses),
            row_s=rows.span_s,
            by_level=by_level,
            family=family,
            traits=self.traits,
            size=self.size,
            by_traits=by_traits,
            reach=np.ones(len(family)),
            level=typical[:, LEVEL],
            value=typical[:, VALUE, : len(past.columns)],
        )


def _run(rows: Rows) -> int:
    """So many rows outlast any signal cycle."""
    return max(1, RECENT_S // rows.span_s)


def _by_rows(fitter: _Fitter, labels: Ints, family: Ints) -> tuple[Ints, Ints]:
    """Windows put a change within minutes. Rows put it where it happened."""
    draft, smoothed = fitter.fit(labels, family), fitter.past.smoothed
    path = fit_in_hindsight(draft, smoothed).astype(np.int64)
    kept = ~_passages(path, smoothed.rows, family)
    if not kept.all():
        path = fit_in_hindsight(draft, smoothed, among=kept).astype(np.int64)
    if not np.isin(np.flatnonzero(kept), path).all():  # a family is too faint for rows to show
        return labels, family
    return renumber(path), family[kept]


def _as_series(rows: Rows) -> WindowSeries:
    duration_s = np.full(len(rows), float(rows.span_s))
    return WindowSeries(np.zeros((len(rows), 0)), duration_s, rows.after_gap)


def _passages(path: Ints, rows: Rows, family: Ints) -> Mask:
    """The modes that a trait split off, and that were only windows astride two others."""
    lasting = np.zeros(len(family))
    lasting[np.unique(path)] = _as_series(rows).visits(renumber(path))[1]
    best = np.array([lasting[family == f].max() for f in family])
    passages: Mask = (lasting < LASTING_SHARE) & (lasting < best)
    return passages


def _reach(prototypes: Prototypes, smoothed: SmoothedRows, labels: Ints) -> Floats:
    """As far as a mode's own rows go, and further the less of it has been seen."""
    rows, distances = smoothed.rows, prototypes.distances(smoothed)
    visits, settled = np.maximum(_as_series(rows).visits(labels)[0], 1), _settled(rows, labels)
    usual = [
        np.quantile(distances[settled & (labels == mode), mode], 1 - OUTLYING / math.sqrt(seen))
        for mode, seen in enumerate(visits)
    ]
    # The centre holds some of its own rows' noise: so they seem near, and others far.
    blur = (
        2
        * ((prototypes.noise / prototypes.unit) ** 2).sum()
        / np.bincount(labels)
        / prototypes.demand**2
    )
    reach: Floats = np.sqrt(np.square(usual) + blur + by_chance(visits) ** 2)
    return reach


def _settled(rows: Rows, labels: Ints) -> Mask:
    """The rows at which the running averages have caught up, or all of a mode that has none."""
    began = np.where((np.diff(labels, prepend=-1) != 0) | rows.after_gap, rows.start, rows.start[0])
    settled = rows.end - np.maximum.accumulate(began) >= SETTLED_S
    enough: Mask = settled | (np.bincount(labels, settled) == 0)[labels]
    return enough

"""A scope's verdict for each row: live, in hindsight, or as it would have been announced.

Announcements lag hindsight, by more at a gradual change than at a sharp one. What is forecast, and
what is judged unusual, is the announced mode, so those learn from this timeline.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise, starmap

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..features.moments import Features
from ..features.smoothing import RECENT_S, SETTLED_S, SmoothedRows, catch_up
from ..timeline import NO_DATA, UNDECIDED, UNKNOWN, VERDICT_IDS, Stay
from .filter import Damper, Filter, best_path, most_evidence
from .prototypes import Prototypes, nowcast

MIN_COVERAGE = 0.25  # of a scope's approaches must report
NOVEL_S = 300  # a passage between two modes fits neither, and takes up to this long, or a row
NOVEL_PER_S = 3.0  # evidence per unit of log novelty


def covered(flags: Mask, columns: Ints) -> Mask:
    """In which rows enough of an area's approaches are flagged."""
    if flags.all():
        return np.ones(len(flags), bool)
    own = flags if flags.shape[1] == len(columns) else flags.take(columns, 1)
    enough: Mask = own.sum(1) >= MIN_COVERAGE * len(columns)
    return enough


def _heard(prototypes: Prototypes, smoothed: SmoothedRows) -> Mask:
    return covered(smoothed.seen, prototypes.approaches(smoothed))


def _doubt(novelty: Floats, age_s: Ints, span_s: int) -> Floats:
    """Evidence for the two states "known" and "unknown". Doubt grows slowly, and goes quickly.

    `age_s` is how long the data has run unbroken: young averages are too noisy to doubt.
    """
    novel = np.log(np.maximum(novelty, 1e-3))
    novel = np.where(age_s < SETTLED_S, -1, novel) * NOVEL_PER_S * min(span_s, NOVEL_S)
    doubt = np.minimum(novel, most_evidence(span_s, max(NOVEL_S, 2 * span_s)))
    return np.stack([np.zeros_like(doubt), doubt], axis=1)


def _where_heard(evidence: Floats, heard: Mask) -> Floats:
    """A row with too few values says nothing."""
    return np.where(heard[:, None], evidence, 0)[:, None]


def fit_in_hindsight(
    prototypes: Prototypes, smoothed: SmoothedRows, among: Mask | bool = True
) -> Ints:
    """The likeliest mode for each row, knowing the later rows. `smoothed` has our columns."""
    rows, features = smoothed.rows, None
    if prototypes.traits:
        features = hindsight_features(smoothed.columns(prototypes.approaches(smoothed)))
    # Taking back the whole lag of the queues doubles a row's noise, which later rows make good.
    fit = prototypes.evidence(smoothed, features, lead=1)
    if prototypes.by_own_level and (lacking := prototypes.lacks_others(smoothed)).any():
        own = smoothed.columns(prototypes.approaches(smoothed))
        fit[lacking] = prototypes.without_others.evidence(own, features, lead=1)[lacking]
    fit /= 1 + (rows.span_s < RECENT_S)
    fit = np.where(among, _where_heard(fit, _heard(prototypes, smoothed)), -np.inf)
    return best_path(fit, rows.after_gap, span_s=rows.span_s)[:, 0]


def hindsight_features(smoothed: SmoothedRows) -> Features:
    features = smoothed.features()
    return Features(features.moments, features.delta[catch_up(smoothed.rows)])


@dataclass
class Tracker:
    mode: Filter = field(default_factory=lambda: Filter.of(0))
    novel: Filter = field(default_factory=lambda: Filter.of(2))
    alive_since: int | None = None
    damper: Damper = field(default_factory=Damper)

    def renumber(self, old: list[str], new: list[str]) -> None:
        """For another list of modes."""
        self.mode = self.mode.renumbered(old, new)
        self.damper = Damper(self.damper.step)

    def follow(
        self, prototypes: Prototypes, smoothed: SmoothedRows, alive: Mask, leeway: float = 1
    ) -> tuple[Ints, Floats]:
        """For each row in which the scope is `alive`, a verdict and its odds for `agreement`.

        Traffic is unknown only beyond `leeway` times a mode's reach.
        """
        if not prototypes.others:
            return self._follow(prototypes, smoothed, alive, leeway)
        lacking, parts = prototypes.lacks_others(smoothed), []
        for run in starmap(slice, pairwise([0, *np.flatnonzero(np.diff(lacking)) + 1, len(alive)])):
            modes, rows = prototypes, smoothed[run]
            if lacking[run.start]:
                modes, rows = prototypes.without_others, rows.columns(prototypes.approaches(rows))
            parts.append(self._follow(modes, rows, alive[run], leeway))
        verdicts, odds = map(np.concatenate, zip(*parts, strict=True))
        return verdicts, odds

    def _follow(
        self, prototypes: Prototypes, smoothed: SmoothedRows, alive: Mask, leeway: float
    ) -> tuple[Ints, Floats]:
        rows = smoothed.rows
        since = int(rows.start[0]) if self.alive_since is None else self.alive_since
        began = np.maximum.accumulate(np.where(alive, since, rows.end))
        self.alive_since = int(began[-1])
        heard, span_s = _heard(prototypes, smoothed), rows.span_s
        now = smoothed if smoothed.stale is None else nowcast(prototypes, smoothed, smoothed.stale)
        fit, contrast = _where_heard(prototypes.evidence(now), heard), prototypes.contrast(span_s)
        if span_s < prototypes.row_s:
            fit = self.damper.damp(fit[:, 0], contrast, span_s)[:, None]
        novelty = prototypes.novelty(smoothed) / leeway
        doubt = _where_heard(_doubt(novelty, rows.end - began, span_s), heard)
        modes, odds = self.mode.follow(fit, alive[:, None], span_s=span_s, contrast=contrast)
        novel, sure = self.novel.follow(doubt, alive[:, None], span_s=span_s)
        verdicts = np.where((novel == 1) & (modes != UNDECIDED), UNKNOWN, modes)
        return verdicts[:, 0], np.where(sure[..., :1] < odds[..., :1], sure, odds)[:, 0]


def hindsight(prototypes: Prototypes, smoothed: SmoothedRows) -> Ints:
    """As `fit_in_hindsight`, but a row may also be unknown, or have no data."""
    rows, heard = smoothed.rows, _heard(prototypes, smoothed)
    began = np.maximum.accumulate(np.where(rows.after_gap, rows.start, rows.start[0]))
    novelty = prototypes.novelty(smoothed)[catch_up(rows)]
    doubt = _where_heard(_doubt(novelty, rows.end - began, rows.span_s), heard)
    novel = best_path(doubt, rows.after_gap, span_s=rows.span_s, confirm_s=2 * NOVEL_S)[:, 0]
    verdicts = np.where(novel == 1, UNKNOWN, fit_in_hindsight(prototypes, smoothed))
    return np.where(heard, verdicts, NO_DATA)


def stays_of(verdicts: Ints, start: Ints, span_s: int, ids: Sequence[str]) -> list[Stay]:
    """A verdict for each row as a timeline, with `no_data` in the gaps."""
    after_gap = np.diff(start, prepend=start[0]) > 2 * span_s
    first = np.flatnonzero((np.diff(verdicts, prepend=UNDECIDED) != 0) | after_gap)
    changes = []
    for row in first.tolist():
        if after_gap[row]:
            changes.append((int(start[row - 1]) + span_s, VERDICT_IDS[NO_DATA]))
        verdict = int(verdicts[row])
        changes.append((int(start[row]), ids[verdict] if verdict >= 0 else VERDICT_IDS[verdict]))
    changes = [next(run) for _, run in groupby(changes, key=lambda change: change[1])]
    ends = [time for time, _ in changes[1:]] + [int(start[-1]) + span_s]
    return [Stay(time, end, mode) for (time, mode), end in zip(changes, ends, strict=True)]


def backtest(prototypes: Prototypes, smoothed: SmoothedRows) -> tuple[Ints, Floats]:
    """What would have been announced after each row, and its odds."""
    tracker = Tracker(Filter.of(len(prototypes.family)))
    verdicts, odds = tracker.follow(prototypes, smoothed, np.ones(len(smoothed.rows), bool))
    return np.where(verdicts == UNDECIDED, NO_DATA, verdicts), odds

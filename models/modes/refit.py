"""An area's next modes: what is learned, joined to the ids and names that it had."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..features.moments import Rows
from ..features.smoothing import SmoothedRows
from ..timeline import NO_DATA, modes_at
from .confidence import fit_calibration
from .ids import Inheritance, Numbers, inherit, twins
from .learn import AreaHistory, learn_prototypes
from .library import AreaModes, Mode
from .naming import Calendar, Description, better_names, choose_names, describe_modes
from .prototypes import Prototypes, column_keys
from .tracker import backtest, fit_in_hindsight, hindsight, stays_of
from .validation import VISIT_S

PART_ROWS = 2880  # are copied at a time
MAX_STAYS = 2000  # the latest, for the forecast


@dataclass(frozen=True)
class Naming:
    prefix: str
    """New ids are this and a number."""
    is_zone: bool
    calendar: Calendar
    places: Sequence[str]
    """Of each column."""
    provisional: bool
    """Whether a name may still give way to a truer one."""
    given: Mapping[str, str]
    """Operators' names, by id."""


def refit_area(
    past: AreaHistory,
    naming: Naming,
    *,
    tick_s: int,
    previous: AreaModes | None,
    network: AreaModes | None = None,
    planned: Collection[str] = (),
) -> AreaModes:
    """A zone's new mode takes, if it can, the number of the `network`'s mode that it comes with.

    The `planned` modes have a signal plan. They stay apart for as long as history has them.
    """
    rows = past.smoothed.rows
    before = _verdicts_before(past, previous) if previous else np.full(len(rows), NO_DATA)
    found = _find(past, naming, tick_s, previous, before)
    if previous and (lost := _lost(previous, found.inheritance, planned, before, rows)).any():
        found = _find(past, naming, tick_s, previous, before, np.where(lost, before, -1))
    prototypes, labels, announced, odds, descriptions, inheritance = found
    numbers = Numbers.after(previous)
    ids = _ids(inheritance, labels, rows.start, numbers, naming.prefix, network)
    shares = np.bincount(labels) / len(labels)
    described = {ids[mode]: descriptions[mode] for mode in np.argsort(-shares, kind="stable")}
    kept, offers = previous.all_names if previous else {}, {}
    if naming.provisional:
        kept = {
            i: n for i, n in kept.items() if i in described and described[i].is_apt(n, fixed=False)
        }
    given = [name for id_, name in naming.given.items() if id_.startswith(naming.prefix)]
    names = choose_names(described, kept, given)
    if not naming.provisional:
        offers = better_names(described, names, given)
    return AreaModes(
        modes=tuple(
            Mode(id_, names[id_], share, offer=offers.get(id_))
            for id_, share in zip(ids, shares.tolist(), strict=True)
        ),
        prototypes=prototypes,
        stays=tuple(stays_of(labels, rows.start, rows.span_s, ids)[-MAX_STAYS:]),
        dormant=inheritance.dormant,
        issued=numbers.issued,
        skipped=numbers.skipped,
        backtested=tuple(stays_of(announced, rows.end, rows.span_s, ids)[-MAX_STAYS:]),
        names=names,
        known_plans=past.plans.reported if past.plans else (),
        calibration=fit_calibration(
            odds, announced, fit_in_hindsight(prototypes, past.smoothed), tick_s=tick_s
        ),
    )


class _Found(NamedTuple):
    prototypes: Prototypes
    labels: Ints
    announced: Ints
    odds: Floats
    descriptions: Sequence[Description]
    inheritance: Inheritance


def _find(
    past: AreaHistory,
    naming: Naming,
    tick_s: int,
    previous: AreaModes | None,
    before: Ints,
    kept: Ints | None = None,
) -> _Found:
    """The modes, and which of the `previous` ones each is. Those said `before` of each row."""
    rows, current = past.smoothed.rows, None
    if previous:
        current = np.where(before >= 0, previous.prototypes.family[np.maximum(before, 0)], -1)
    prototypes, labels = learn_prototypes(past, tick_s=tick_s, current=current, kept=kept)
    announced, odds = backtest(prototypes, past.smoothed)
    modes = np.arange(len(prototypes.family))[:, None]
    during = (labels == modes) | (announced == modes)
    descriptions = describe_modes(
        prototypes, during, naming.calendar, places=naming.places, measure=past.measure
    )
    inheritance = Inheritance([None] * len(modes), ())
    if previous:
        known = np.where(rows.start < previous.until, before, -1)
        # A zone may have been moved to other streets, whose peak needs another plan.
        moved = naming.is_zone and not np.isin(previous.prototypes.keys, prototypes.keys).any()
        hours = [None if moved else next(iter(own.timed), None) for own in descriptions]
        inheritance = inherit(prototypes, labels, previous, known, hours)
    return _Found(prototypes, labels, announced, odds, descriptions, inheritance)


def _lost(
    previous: AreaModes, now: Inheritance, planned: Collection[str], before: Ints, rows: Rows
) -> Mask:
    """The rows of planned modes that were not found again, and that their levels tell apart."""
    family, missed = previous.prototypes.family, {*planned} - {m.id for m in now.matches if m}
    time_s = np.bincount(before[before >= 0], minlength=len(family)) * rows.span_s
    telling = (time_s >= VISIT_S) & (np.bincount(family)[family] == 1)
    return np.isin(before, np.flatnonzero(np.isin(previous.ids, [*missed]) & telling))


def _verdicts_before(past: AreaHistory, previous: AreaModes) -> Ints:
    """Each row's mode under the previous modes, or a negative verdict."""
    rows, ids = past.smoothed.rows, np.array(previous.ids)
    if past.other_columns:
        was = modes_at(previous.stays, rows.start)[:, None] == ids
        before = np.where(was.any(1), was.argmax(1), -1)
    else:
        before = _by_old_modes(past, previous.prototypes)
    if past.plans and {*past.plans.reported} - {*previous.known_plans}:
        said = modes_at(past.plans.announced, rows.start)[:, None] == ids
        before = np.where(said.any(1) & (rows.start >= previous.until), said.argmax(1), before)
    return before


def _ids(
    inheritance: Inheritance,
    labels: Ints,
    starts: Ints,
    numbers: Numbers,
    prefix: str,
    network: AreaModes | None,
) -> list[str]:
    ids = [mode.id if mode else "" for mode in inheritance.matches]
    for mode, number in twins(labels, starts, network.stays if network else ()):
        if not ids[mode] and numbers.take(number):
            ids[mode] = f"{prefix}{number}"
    for mode in np.argsort(np.unique(labels, return_index=True)[1]).tolist():  # as they appeared
        ids[mode] = ids[mode] or f"{prefix}{numbers.next()}"
    return ids


def _by_old_modes(past: AreaHistory, old: Prototypes) -> Ints:
    """Each row's verdict, from those of their columns that are still here."""
    keys, rows = column_keys(past.columns, past.others), past.smoothed.rows
    if np.array_equal(keys, old.keys):
        return hindsight(old, past.smoothed)
    _, here, there = np.intersect1d(keys, old.keys, return_indices=True)
    verdicts = []
    for part in (rows[first : first + PART_ROWS] for first in range(0, len(rows), PART_ROWS)):
        moments = np.full((*part.moments.shape[:2], len(old.keys)), np.nan, np.float32)
        moments[..., there] = part.moments[..., here]
        verdicts.append(hindsight(old, SmoothedRows.of(Rows(part.start, part.span_s, moments))))
    return np.concatenate(verdicts)

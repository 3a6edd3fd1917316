"""One refit of the network or a zone: find its modes, keep their ids, and name them."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Ints
from ..measures import Measure
from ..rows import Rows
from ..running import Present
from ..windows import Windows
from .identity import Inheritance, inherit
from .learning import learn_scope
from .library import AreaModes, Mode
from .naming import Calendar, name_modes
from .numbering import Numbers, twins
from .rehearsal import rehearse
from .tracking import hindsight, stays_of

MAX_STAYS = 2000  # the latest, for the forecast


def refit_area(
    present: Present,
    windows: Windows,
    columns: Ints,
    *,
    previous: AreaModes | None,
    prefix: str,
    calendar: Calendar,
    places: Sequence[str],
    measure: Measure,
    tick_s: int,
    network: AreaModes | None = None,
) -> AreaModes:
    """`present` holds the approaches `columns`. New ids are `prefix` and a number.

    A zone's new mode takes, if it can, the number of the `network`'s mode that it comes with.
    """
    rows, current = present.rows, None
    if previous:
        before = hindsight(previous.prototypes, _as_learned(present, columns, previous))
        current = np.where(before >= 0, previous.prototypes.family[np.maximum(before, 0)], -1)
    prototypes, labels = learn_scope(
        present, windows, columns, measure=measure, tick_s=tick_s, current=current
    )
    inheritance = Inheritance([None] * len(prototypes.family), ())
    if previous:
        known = rows.start < previous.until
        inheritance = inherit(prototypes, labels, previous, np.where(known, before, -1))

    forebears = inheritance.forebears
    former = [mode.name if mode else None for mode in forebears]
    names = name_modes(prototypes, labels, calendar, places=places, measure=measure, former=former)
    numbers = Numbers.after(previous)
    ids = [mode.id if mode else "" for mode in forebears]
    for mode, number in twins(labels, rows.start, network.stays if network else ()):
        if not ids[mode] and numbers.take(number):
            ids[mode] = f"{prefix}{number}"
    for mode in np.argsort(np.unique(labels, return_index=True)[1]).tolist():  # as they appeared
        ids[mode] = ids[mode] or f"{prefix}{numbers.next()}"
    shares = (np.bincount(labels) / len(labels)).tolist()
    modes = tuple(Mode(*mode) for mode in zip(ids, names, shares, strict=True))
    stays = tuple(stays_of(labels, rows.start, rows.span_s, ids)[-MAX_STAYS:])
    rehearsed = tuple(rehearse(prototypes, present, ids)[-MAX_STAYS:])
    return AreaModes(
        modes, prototypes, stays, inheritance.dormant, numbers.issued, numbers.skipped, rehearsed
    )


def _as_learned(present: Present, columns: Ints, area: AreaModes) -> Present:
    """The columns that the area's modes were learned on, with NaN for those that are not here."""
    wanted = area.prototypes.columns
    if np.array_equal(columns, wanted):
        return present
    rows = present.rows
    moments = np.full((*rows.moments.shape[:2], len(wanted)), np.nan, np.float32)
    _, here, there = np.intersect1d(columns, wanted, return_indices=True)
    moments[..., there] = rows.moments[..., here]
    return Present.of(Rows(rows.start, rows.span_s, moments))

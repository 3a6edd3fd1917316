"""Rejecting what cannot be true, once the whole feed is in time order."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ....models.arrays import Ints, Mask
from ....models.measures import RULES, Measure
from ....models.timeline import EARLIEST, LATEST
from ...binning.cadence import infer_cadence
from ...binning.measurements import Measurements
from ...binning.timing import JUMP_TICKS, UNCONFIRMED, believe, jump_ms
from ...errors import InputError
from ...limits import MAX_REJECTIONS, Rejection, highest_plausible, why_implausible
from ...site import Site
from ..tables import Table
from .spool import Spool

MOSTLY_REJECTED = 0.9  # of a file's rows: the file is misread, and the rest cannot be trusted
CADENCE_ROWS = 8_000_000  # looked through for the cadence: a dozen readings of the largest site
SURVEY_MS = 180 * 86_400_000  # within which a survey counts its sites; a wrong year is further

Origin = tuple[Path, str]
"""A file, and a measure in it."""


class Rejected:
    """The rows that were turned down: when, from which file, and why the first of them were."""

    def __init__(self) -> None:
        self.sample: list[Rejection] = []
        self.rows_read: Counter[Origin] = Counter()
        """Of each file's first measure. A further column that is misread costs only itself."""
        self._rows: Counter[Origin] = Counter()
        self._first: dict[Origin, Rejection] = {}
        self._times = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]

    def add(self, origin: Origin, times_ms: Ints, reasons: Iterable[Rejection]) -> None:
        if not len(times_ms):
            return
        self._rows[origin] += len(times_ms)
        self._times.append(np.unique(times_ms, return_counts=True))
        for rejection in reasons:
            self._first.setdefault(origin, rejection)
            if len(self.sample) == MAX_REJECTIONS:
                break
            self.sample.append(rejection)

    def times(self) -> tuple[Ints, Ints]:
        times_ms, counts = zip(*self._times, strict=True)
        return np.concatenate(times_ms), np.concatenate(counts)

    def refuse_misread_files(self) -> None:
        for origin, total in self.rows_read.items():
            rejected, first = self._rows[origin], self._first.get(origin)
            if first and rejected >= MOSTLY_REJECTED * total:
                raise InputError(
                    f"{first.place}: {first.reason} ({rejected:,} of {total:,} rows are rejected)"
                )


def infer_tick_s(spool: Spool) -> int | None:
    earliest: list[Measurements] = []
    cadence = None
    for rows in spool.windows(1):
        earliest.append(rows)
        cadence = infer_cadence(Measurements.join(earliest))
        if (cadence and cadence.margin_ms is not None) or sum(map(len, earliest)) > CADENCE_ROWS:
            break
    return cadence.tick_s if cadence else None


def refuse_rates(counts: Spool) -> None:
    """Counts of which most could never pass in their interval are vehicles an hour."""
    if not counts.segments or not (interval_s := infer_tick_s(counts)):
        return
    values, most = next(counts.windows(1)).values, RULES[Measure.COUNT].highest * interval_s
    values = values[(values > 0) & (values <= RULES[Measure.COUNT].highest * 3600)]
    if len(values) and (typical := np.median(values)) > most:
        raise InputError(
            f"{counts.segments[0].table.place(None)}: {typical:g} vehicles cannot pass in "
            f"{interval_s} s; if these are vehicles an hour, add --unit veh/h"
        )


def reject_implausible(spool: Spool, rejected: Rejected, measure: str, tick_s: int) -> None:
    highest = highest_plausible(measure, tick_s)
    for found in spool.sift(lambda part: part.peak > highest, lambda rows: rows.values > highest):
        _reject(rejected, measure, *found, lambda value: why_implausible(value, measure, tick_s))


def reject_wrong_clocks(spool: Spool, rejected: Rejected, measure: str, site: Site) -> bool:
    """Returns whether there were any."""
    times_ms = spool.times()[0]

    def witnesses(start: int, stop: int) -> int:
        heard = np.zeros(len(spool.owners), np.bool_)
        for rows in spool.windows(1, int(times_ms[start]), int(times_ms[stop - 1]) + 1):
            heard[spool.owners[rows.columns]] = True
        return int(heard.sum())

    if not len(times_ms) or (believed := believe(times_ms, witnesses, site=site)).all():
        return False
    if not len(doubted := times_ms[~(believed | _surveys(spool, times_ms, believed, site))]):
        return False
    for found in spool.sift(
        lambda part: bool(np.isin(part.times_ms, doubted).any()),
        lambda rows: np.repeat(np.isin(rows.times_ms, doubted), rows.sizes),
    ):
        _reject(rejected, measure, *found, lambda _: UNCONFIRMED)
    return True


def _surveys(spool: Spool, times_ms: Ints, believed: Mask, site: Site) -> Mask:
    """The doubted times at which a few sites were counted by themselves, weeks before or after.

    A clock that has jumped leaves a hole in its intersection's other readings. A survey does not.
    """
    found, reach_ms = np.zeros(len(times_ms), np.bool_), jump_ms(site)
    cuts = np.flatnonzero((np.diff(times_ms) > reach_ms) | np.diff(believed)) + 1
    stretches = [s for s in np.split(np.arange(len(times_ms)), cuts) if not believed[s[0]]]
    if not believed.any() or not (stretches := [s for s in stretches if len(s) >= JUMP_TICKS]):
        return found
    sure, size = times_ms[believed], spool.owners[-1] + 1
    first_ms, last_ms = np.full(size, LATEST), np.full(size, EARLIEST)
    for rows in spool.windows(1):
        rows = rows.where(np.repeat(np.isin(rows.times_ms, sure), rows.sizes))
        np.minimum.at(first_ms, spool.owners[rows.columns], rows.row_times_ms)
        np.maximum.at(last_ms, spool.owners[rows.columns], rows.row_times_ms)
    present = first_ms <= last_ms
    spans_ms = np.where(present, last_ms, 0) - np.where(present, first_ms, 0)
    cut_short = present & (spans_ms < np.median(spans_ms[present]) - 2000 * (site.tick_s or 0))
    for stretch in stretches:
        start_ms, end_ms = times_ms[stretch[[0, -1]]].tolist()
        near = sure[0] - SURVEY_MS <= start_ms and end_ms <= sure[-1] + SURVEY_MS
        own = (spool.owners[rows.columns] for rows in spool.windows(1, start_ms, end_ms + 1))
        found[stretch] = near and not any(cut_short[owners].any() for owners in own)
    return found


def _reject(
    rejected: Rejected,
    measure: str,
    table: Table,
    rows: Measurements,
    lines: Ints,
    why: Callable[[float], str],
) -> None:
    def rejection(time_ms: int, column: int, value: float, line: int) -> Rejection:
        time = f"{np.datetime64(int(time_ms) // 1000, 's')}Z"
        text = ",".join((time, *rows.approaches[column], f"{value:g}"))
        return Rejection(table.place(line or None), why(value), text)

    times_ms = rows.row_times_ms
    rejected.add(
        (table.path, measure), times_ms, map(rejection, times_ms, rows.columns, rows.values, lines)
    )

"""From files to one feed: read each, put all in time order, and reject what cannot be true."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...models.measures import Measure
from ..cadence import infer_cadence
from ..errors import InputError
from ..files import is_xml
from ..jumps import UNCONFIRMED, believe
from ..limits import MAX_REJECTIONS, highest_plausible, why_implausible
from ..network import Network
from ..outcomes import Rejection
from ..rows import Integers, Rows
from ..site import MIN_TICK_S, Site
from .feed import Feed
from .part import Part
from .plain import read_plain
from .sumo_queues import read_sumo_queues
from .times import DateOrder, check_timezone

MOSTLY_REJECTED = 0.9  # of a file's rows: the file is misread, and the rest cannot be trusted


def read_feed(
    paths: Sequence[Path],
    *,
    site: Site,
    measure: Measure | None = None,
    network: Network | None = None,
    date: datetime.date | None = None,
    date_order: DateOrder | None = None,
) -> Feed:
    """Read and validate files that may overlap. Only this call raises InputError, never the feed.

    `measure` is the one that is already fixed, if any; `site.measure` is not consulted.
    `network` and `date` serve SUMO's output.
    """
    check_timezone(site.timezone)
    parts = [
        read_sumo_queues(path, network=network, date=date, timezone=site.timezone)
        if is_xml(path)
        else read_plain(path, measure=measure, timezone=site.timezone, date_order=date_order)
        for path in paths
    ]
    measure = _common_measure(parts, measure)
    for part in parts:
        _refuse_if_mostly_rejected(part, len(part.unreadable), part.rejections)
    named = ", ".join(map(str, paths[:3])) + (" and others" if len(paths) > 3 else "")
    parts = [part for part in parts if len(part.rows)]
    if not parts:
        raise InputError(f"{named}: there are no readings; give a file with rows of data")

    rows = Rows.join([part.rows for part in parts]).in_time_order()
    tick_s = site.tick_s or _infer_tick_s(rows, measure, named)
    site = replace(site, measure=measure, tick_s=tick_s)
    rows = rows.where(~(rows.values > highest_plausible(measure, tick_s)))
    believed = _believed(rows, site)
    doubted_ms = rows.times_ms[~believed]
    if len(doubted_ms):
        rows = rows.where(np.repeat(believed, rows.sizes))

    rejected = [_rejected(part, doubted_ms, tick_s) for part in parts]
    if not (rows.values >= 0).any():
        raise InputError(f"{named}: every {measure} is empty or negative; export it with values")
    return Feed(
        rows,
        site=site,
        tick_s=tick_s,
        rejected_ms=np.concatenate([times_ms for times_ms, _ in rejected]),
        rejections=[rejection for _, sample in rejected for rejection in sample][:MAX_REJECTIONS],
    )


def _common_measure(parts: Sequence[Part], fixed: Measure | None) -> Measure:
    if not parts:
        raise InputError("no feed was given; name at least one file")
    measure = fixed or parts[0].measure
    for part in parts:
        if part.measure is not measure:
            other = "this site's measure is" if fixed else f"{parts[0].path} holds"
            raise InputError(
                f"{part.path}: it holds {part.measure}, but {other} {measure}; "
                "keep each measure in a state folder of its own"
            )
    return measure


def _infer_tick_s(rows: Rows, measure: Measure, named: str) -> int:
    if cadence := infer_cadence(rows):
        return cadence.tick_s
    if measure.is_queue:
        return MIN_TICK_S  # safe for any cadence, since a slower detector's value is held
    raise InputError(
        f"{named}: no approach reports twice within a day, so the interval of its {measure} is "
        "unknown; give a longer feed, or the interval in seconds with --tick"
    )


def _believed(rows: Rows, site: Site) -> NDArray[np.bool_]:
    owners = np.unique([a.intersection for a in rows.approaches], return_inverse=True)[1]

    def witnesses(start: int, stop: int) -> int:
        heard = np.zeros(len(owners), np.bool_)
        heard[rows.columns[rows.bounds[start] : rows.bounds[stop]]] = True
        return len(np.unique(owners[heard]))

    return believe(rows.times_ms, witnesses, site=site)


def _rejected(part: Part, doubted_ms: Integers, tick_s: int) -> tuple[Integers, list[Rejection]]:
    """A time with which to count each rejected row of a file, and the first reasons."""
    rows = part.rows
    highest = highest_plausible(part.measure, tick_s)
    bad = rows.values > highest
    if len(doubted_ms):
        bad |= np.repeat(np.isin(rows.times_ms, doubted_ms), rows.sizes)
    indices = np.flatnonzero(bad)
    times_ms = rows.times_of(indices)
    rejections = list(part.rejections)
    for row, time_ms in zip(indices[:MAX_REJECTIONS], times_ms, strict=False):
        value = float(rows.values[row])
        reason = why_implausible(value, part.measure, tick_s) if value > highest else UNCONFIRMED
        time = np.datetime64(int(time_ms) // 1000, "s")
        text = ",".join((f"{time}Z", *rows.approaches[rows.columns[row]], f"{value:g}"))
        rejections.append(Rejection(f"{part.path}, line {part.line_of(row)}", reason, text))
    _refuse_if_mostly_rejected(part, len(indices) + len(part.unreadable), rejections)
    beside_ms = rows.times_of(np.maximum(part.unreadable - 1, 0))
    return np.concatenate((times_ms, beside_ms)), rejections


def _refuse_if_mostly_rejected(part: Part, rejected: int, sample: Sequence[Rejection]) -> None:
    total = len(part.rows) + len(part.unreadable)
    if rejected and rejected >= MOSTLY_REJECTED * total:
        raise InputError(
            f"{sample[0].place}: {sample[0].reason} ({rejected:,} of {total:,} rows are rejected)"
        )

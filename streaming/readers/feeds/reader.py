"""From files to one feed: read each, put all in time order, and reject what cannot be true."""

import datetime as dt
import glob
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ....models.arrays import Ints
from ....models.measures import PLAN, RULES, Measure
from ....models.time_zones import time_zone
from ....models.timeline import EARLIEST, LATEST
from ...binning.measurements import Measurements
from ...calendar import check_timezone
from ...errors import InputError
from ...network import Network
from ...site import MIN_TICK_S, Site
from ..mapping import DateOrder, FeedMapping
from ..tables import Table, open_tables
from ..tables.table import take_lines
from .cells import DetectorNames
from .conflicts import Conflicts
from .controller_log import LogReport, estimated
from .feed import Feed, Sources
from .header import Columns, find_columns, header_score, is_sumo
from .layouts import VEHICLES, read_grid
from .parse import Context, Parsed
from .rework import Rework
from .spool import Spool
from .sumo import SumoColumns, read_sumo
from .times import Clock, MonthFirstError
from .validate import (
    Origin,
    Rejected,
    infer_tick_s,
    refuse_rates,
    reject_implausible,
    reject_wrong_clocks,
)

SUFFIXES = (
    ".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".jsonld", ".xml",
    ".att",
)  # fmt: skip
LOOKED_AT = 20  # files, for the cause of conflicting rows
LAST_RESORT = (".txt", ".dat")  # beside other files, these are usually notes


def feed_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. Globs are expanded here too, for shells that do not."""
    if not paths:
        raise InputError("no feed was given; name at least one file")
    files = []
    for path in paths:
        matches = [path]
        if not path.exists() and set("*?[") & set(str(path)):
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            if not matches:
                raise InputError(f"{path}: no file matches; check the path")
        for match in matches:
            files += _inside(match) if match.is_dir() else [match]
    return list(dict.fromkeys(files))


def _inside(folder: Path) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        # Hidden files, and those that Excel and archivers leave behind.
        if not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )
    for suffixes in (SUFFIXES, LAST_RESORT):
        if found := [p for p in files if p.name.lower().removesuffix(".gz").endswith(suffixes)]:
            return found
    raise InputError(f"{folder}: no file in it ends in {', '.join(SUFFIXES)}; name the files")


def read_feed(
    paths: Sequence[Path],
    *,
    site: Site,
    measure: Measure | None = None,
    network: Network | None = None,
    mapping: FeedMapping | None = None,
    date: dt.date | None = None,
    since: dt.datetime | None = None,
    until: dt.datetime | None = None,
    needs_tick: bool = True,
    needs_measure: bool = True,
) -> Feed:
    """Read and validate files, folders and globs. Only this call raises InputError, never the feed.

    `measure` is the one that is already fixed, if any; `site.measure` is not consulted. It
    leads the feed, and unless `needs_measure` the feed may hold others only.
    `date` is the day from which SUMO's seconds count. Rows before `since`, or from `until` on, are
    passed over; without an offset, these are on the site's clock. Unless `needs_tick`, a feed
    that does not show its cadence gets the shortest tick.
    """
    check_timezone(site.timezone)
    mapping = mapping or FeedMapping()
    check_timezone(mapping.times_in or "UTC", "--times-in")
    files, zone = feed_files(paths), time_zone(site.timezone)
    span_ms = _moment_ms(since, zone, EARLIEST), _moment_ms(until, zone, LATEST)
    named = ", ".join(map(str, paths[:3])) + (" and others" if len(paths) > 3 else "")

    def read(guess: DateOrder) -> Feed:
        context = Context(
            site=site,
            measure=measure,
            mapping=mapping,
            network=network,
            date=date,
            clock=Clock(site.timezone, mapping.date_order, guess),
            names=DetectorNames(mapping.id_pattern),
        )
        reader = _Reader(context, span_ms)
        for path in files:
            reader.read(path)
        return reader.feed(named, needs_tick=needs_tick, needs_measure=needs_measure)

    try:
        return read("dmy")
    except MonthFirstError:
        return read("mdy")


def _moment_ms(time: dt.datetime | None, zone: ZoneInfo, otherwise: int) -> int:
    if time is None:
        return otherwise
    return round(1000 * time.replace(tzinfo=time.tzinfo or zone).timestamp())


class _Reader:
    def __init__(self, context: Context, span_ms: tuple[int, int]) -> None:
        self._context, self._span_ms = context, span_ms
        self._spools: dict[str, Spool] = defaultdict(Spool)
        self._events, self._rejected = Spool(), Rejected()
        self._readings: Counter[str] = Counter()
        self._passed_over = False
        self._raw: dict[Rework, Spool] = defaultdict(Spool)
        self._vehicles, self._estimated = Spool(), False
        self._paths: list[Path] = []

    def read(self, path: Path) -> None:
        context, mapping = self._context, self._context.mapping
        self._paths.append(path)
        for table in self._tables(path):
            context.clock.written_in, columns = mapping.times_in or table.zone, None
            if is_sumo(table.names):
                sumo = SumoColumns.of(table, context)
                layout, first = sumo.describe(table), sumo.measure
                batches = ((str(sumo.measure), batch) for batch in read_sumo(table, sumo, context))
            else:
                columns = find_columns(table, mapping, context.measure)
                layout, first = columns.describe(table), columns.measure
                batches = (measured for measured in read_grid(table, columns, context))
            zone = f", times in {context.clock.written_in}" * bool(context.clock.written_in)
            self._readings[f"{table.format}, {layout}{zone}"] += 1
            for measure, batch in batches:
                if measure == VEHICLES:
                    self._vehicles.add(table, batch.rows, batch.lines)
                    continue
                if measure != PLAN:  # it stands on the rows that the values count
                    self._count((path, measure), batch)
                if measure == first:
                    rows = len(batch.rows) + len(batch.unreadable_ms) - batch.failed_parts
                    self._rejected.rows_read[path, measure] += rows
                if columns and columns.layout == "events":
                    self._events.add(table, batch.rows, batch.lines)
                elif columns and any((rework := Rework.of(table, columns, measure))[1:]):
                    self._raw[rework].add(table, batch.rows, batch.lines)
                else:
                    self._keep(table, measure, batch)

    def _tables(self, path: Path) -> Iterator[Table]:
        mapping, measure = self._context.mapping, self._context.measure
        score = partial(header_score, mapping=mapping)
        return open_tables(
            path, score=score, measure=measure, encoding=mapping.encoding, unit=mapping.unit
        )

    def _again(self) -> Iterator[tuple[Table, Columns]]:
        """The first tables, opened afresh."""
        for table in chain.from_iterable(map(self._tables, self._paths[:LOOKED_AT])):
            if not is_sumo(table.names):
                yield table, find_columns(table, self._context.mapping, self._context.measure)

    def _estimate(self, named: str) -> tuple[int, LogReport]:
        """Turn controllers' events into readings. Returns their tick."""
        from ....models.controllers.estimator import Estimator

        report, table = (
            LogReport(self._context.mapping.channels or ()),
            self._events.segments[0].table,
        )
        estimator = Estimator.start(report.channels, self._context.site.tick_s)
        for measure, rows in estimated(self._events, estimator, report):
            self._estimated |= measure == Measure.QUEUE_M
            self._keep(table, measure, _derived(rows))
        if not report.heard:
            raise InputError(
                f"{named}: this log has no detector events, which are 81 (off) and 82 (on); "
                "export it with them"
            )
        if len(report.unmapped) == len(report.heard):
            raise InputError(
                f"{named}: --detectors has none of its channels, such as {report.unmapped[0]}; "
                "spell DeviceId and Parameter alike in both files"
            )
        for name in report.unmapped:
            self._context.names.leave_out(name)
        return estimator.tick_s, report

    def feed(self, named: str, *, needs_tick: bool, needs_measure: bool) -> Feed:
        context, rejected = self._context, self._rejected
        context.clock.finish()
        rejected.refuse_misread_files()
        tick_s, log = context.site.tick_s, None
        conflicts: dict[str, Conflicts] = defaultdict(Conflicts)
        for rework, raw in self._raw.items():
            own = conflicts[rework.measure]
            wholes = rework.apply(raw, self._vehicles, tick_s, own, absent=context.mapping.absent)
            for rows in wholes if raw.segments else ():
                self._keep(raw.segments[0].table, rework.measure, _derived(rows))
        if self._events.segments:
            tick_s, log = self._estimate(named)
        refuse_rates(self._spools[Measure.COUNT])
        measure = self._lead(named, needs_measure=needs_measure)
        spool = self._spools[measure]
        # The shortest tick suits queues at any cadence, since a slower detector's value is held.
        fixed, tick_s = bool(tick_s), tick_s or infer_tick_s(spool)
        if not tick_s and not measure.is_queue and needs_tick:
            conflicts[measure].note(rows := next(spool.windows(1)), rows.without_repeats())
            conflicts[measure].refuse_if_many(named, self._again())  # a likelier cause
            raise InputError(
                f"{named}: no approach reports twice within a day, so the interval of its "
                f"{measure} is unknown; give a longer feed, or the interval in seconds with --tick"
            )
        site = replace(context.site, measure=measure, tick_s=tick_s or MIN_TICK_S)
        site = replace(site, estimated=site.estimated or self._estimated)
        if self._validate(measure, site) and not fixed:
            tick_s = infer_tick_s(spool) or tick_s  # a reset clock's rows were the earliest
            site = replace(site, tick_s=tick_s or MIN_TICK_S)
        others = [other for other in RULES if other != measure and self._has_values(other)]
        for other in others:
            self._validate(other, site)
        rejected.refuse_misread_files()
        if not self._has_values(measure):
            raise InputError(
                f"{named}: every {measure} is empty or negative; export it with values"
            )
        unmapped = tuple(sorted(context.names.unmapped))
        local = context.clock.read_local_times
        part = partial(
            Feed, site=site, sources=Sources(self._readings, unmapped, local, bool(tick_s), log)
        )
        rest = [part(self._spools[m], m) for m in others if self._has_values(m)]
        feed = part(spool, measure, rejected=rejected, others=rest)
        for one in feed.parts:
            one.conflicts = max(one.conflicts, conflicts[one.measure], key=lambda c: c.count)
            one.conflicts.refuse_if_many(named, self._again())
        return feed

    def _lead(self, named: str, *, needs_measure: bool) -> Measure:
        """The measure whose cadence is the tick: the site's, or else the first that has values."""
        fixed = self._context.measure
        if not (found := [measure for measure in Measure if self._spools[measure].segments]):
            raise InputError(f"{named}: {self._why_empty()}")
        if fixed and needs_measure and fixed not in found:
            raise InputError(
                f"{named}: it holds {' and '.join(found)}, but no {fixed}; check --measure"
            )
        if fixed and needs_measure:
            return fixed
        if self._events.segments and not self._context.mapping.channels:
            fixed = (
                fixed or Measure.OCCUPANCY
            )  # a bare channel may be a long loop, which counts badly
        return min(found, key=lambda m: (not self._has_values(m), m is not fixed))

    def _has_values(self, measure: str) -> bool:
        return any(segment.peak >= 0 for segment in self._spools[measure].segments)

    def _validate(self, measure: str, site: Site) -> bool:
        """Returns whether there were wrong clocks."""
        spool, rejected = self._spools[measure], Rejected() if measure == PLAN else self._rejected
        if self._context.mapping.absent == "zero" and measure == site.measure:
            _add_zeros(spool)
        reject_implausible(spool, rejected, measure, site.tick_s or MIN_TICK_S)
        if measure != (
            self._context.measure or site.measure
        ):  # a slower measure's steps are no jumps
            site = replace(site, tick_s=max(site.tick_s or 0, infer_tick_s(spool) or 0))
        return reject_wrong_clocks(spool, rejected, measure, site)

    def _inside(self, times_ms: Ints) -> NDArray[np.bool_]:
        return (times_ms >= self._span_ms[0]) & (times_ms < self._span_ms[1])

    def _count(self, origin: Origin, batch: Parsed) -> None:
        inside = self._inside(batch.unreadable_ms) | (len(batch.rows) == 0)
        reasons = compress(batch.rejections, inside)
        self._rejected.add(origin, batch.unreadable_ms[inside], reasons)

    def _keep(self, table: Table, measure: str, batch: Parsed) -> None:
        rows, lines = batch.rows, batch.lines
        inside = self._inside(rows.times_ms)
        if not inside.all():
            self._passed_over = True
            if not inside.any():
                return
            keep = np.repeat(inside, rows.sizes)
            rows, lines = rows.where(keep), take_lines(lines, np.flatnonzero(keep))
        self._spools[measure].add(table, rows, lines)

    def _why_empty(self) -> str:
        if self._passed_over:
            return "no reading lies between --since and --until; widen them"
        if unmapped := self._context.names.unmapped:
            option = "--detectors" if self._context.mapping.detector_lanes else "--id-pattern"
            return f'every detector is left out, such as "{min(unmapped)[:80]}"; check {option}'
        cause = "there are no readings" if self._readings else "it is empty"
        return f"{cause}; give a file with rows such as time,intersection,approach,queue_m"


def _derived(rows: Measurements) -> Parsed:
    """Rows that stand on no line."""
    return Parsed(rows, np.zeros(len(rows), np.int64))


def _add_zeros(spool: Spool) -> None:
    """For each detector that has reported before, wherever only its intersection does."""
    approaches, owners, table = spool.approaches, spool.owners, spool.segments[0].table
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    size, known = max(1, 1_000_000 // len(approaches)), np.zeros(len(approaches), np.bool_)
    for window in spool.windows(1):
        for start in range(0, len(window.times_ms), size):
            rows = window.runs(start, min(start + size, len(window.times_ms)))
            heard = np.zeros((len(rows.times_ms), len(approaches)), np.bool_)
            heard[np.repeat(np.arange(len(heard)), rows.sizes), rows.columns] = True
            seen = np.logical_or.accumulate(heard) | known
            alive = np.logical_or.reduceat(heard, firsts, axis=1)[:, owners]
            runs, columns = np.nonzero(seen & alive & ~heard)
            zeros = _derived(
                Measurements.of(rows.times_ms[runs], columns, np.zeros(len(runs)), approaches)
            )
            spool.add(table, zeros.rows, zeros.lines)
            known = seen[-1]

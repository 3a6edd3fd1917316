"""From files to one feed: read each, put all in time order, and reject what cannot be true."""

import datetime as dt
import glob
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ....models.measures import PLAN, RULES, Measure
from ...binning.measurements import Integers, Measurements
from ...errors import InputError
from ...network import Network
from ...site import MIN_TICK_S, Site
from ..mapping import DateOrder, FeedMapping
from ..tables import Table, open_tables
from ..tables.table import take_lines
from .cells import Names
from .controller_log import DEFAULT_TICK_S, occupancy
from .feed import Feed, Sources
from .header import find_columns, header_score, is_sumo
from .layouts import read_grid
from .parse import Context, Parsed
from .spool import Spool
from .sumo import SumoColumns, read_sumo
from .times import Clock, MonthFirstError, check_timezone
from .validate import Origin, Rejected, infer_tick_s, reject_implausible, reject_wrong_clocks

SUFFIXES = (
    ".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".jsonld", ".xml",
)  # fmt: skip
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
    files, zone = feed_files(paths), ZoneInfo(site.timezone)
    span_ms = _moment_ms(since, zone, -(2**62)), _moment_ms(until, zone, 2**62)
    named = ", ".join(map(str, paths[:3])) + (" and others" if len(paths) > 3 else "")

    def read(guess: DateOrder) -> Feed:
        context = Context(
            site=site,
            measure=measure,
            mapping=mapping,
            network=network,
            date=date,
            clock=Clock(site.timezone, mapping.date_order, guess),
            names=Names(mapping.id_pattern),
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

    def read(self, path: Path) -> None:
        context, mapping = self._context, self._context.mapping
        score = partial(header_score, mapping=mapping)
        tables = open_tables(path, score=score, measure=context.measure, encoding=mapping.encoding)
        for table in tables:
            if is_sumo(table.names):
                sumo = SumoColumns.of(table, context)
                layout, events, first = sumo.describe(table), False, sumo.measure
                batches = ((str(sumo.measure), batch) for batch in read_sumo(table, sumo, context))
            else:
                columns = find_columns(table, mapping, context.measure)
                layout, events = columns.describe(table), columns.layout == "events"
                first = columns.measure
                batches = (measured for measured in read_grid(table, columns, context))
            self._readings[f"{table.format}, {layout}"] += 1
            for measure, batch in batches:
                if measure != PLAN:  # it stands on the rows that the values count
                    self._count((path, measure), batch)
                if measure == first:
                    self._rejected.rows_read[path, measure] += len(batch.rows) + len(
                        batch.unreadable_ms
                    )
                if events:
                    self._events.add(table, batch.rows, batch.lines)
                else:
                    self._keep(table, measure, batch)

    def feed(self, named: str, *, needs_tick: bool, needs_measure: bool) -> Feed:
        context, rejected = self._context, self._rejected
        context.clock.finish()
        rejected.refuse_misread_files()
        tick_s = context.site.tick_s
        if self._events.segments:
            tick_s = tick_s or DEFAULT_TICK_S
            for rows in occupancy(self._events, tick_s):
                self._keep(self._events.segments[0].table, Measure.OCCUPANCY, _derived(rows))
        measure = self._lead(named, needs_measure=needs_measure)
        spool = self._spools[measure]
        # The shortest tick suits queues at any cadence, since a slower detector's value is held.
        fixed, tick_s = bool(tick_s), tick_s or infer_tick_s(spool)
        if not tick_s and not measure.is_queue and needs_tick:
            raise InputError(
                f"{named}: no approach reports twice within a day, so the interval of its "
                f"{measure} is unknown; give a longer feed, or the interval in seconds with --tick"
            )
        site = replace(context.site, measure=measure, tick_s=tick_s or MIN_TICK_S)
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
        sources = Sources(self._readings, unmapped, context.clock.read_local_times, bool(tick_s))
        part = partial(Feed, site=site, sources=sources)
        return part(
            spool,
            measure,
            rejected=rejected,
            others=[part(self._spools[m], m) for m in others if self._has_values(m)],
        )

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

    def _inside(self, times_ms: Integers) -> NDArray[np.bool_]:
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

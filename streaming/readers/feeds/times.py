"""From a feed's times as written to moments: spellings, the order of day and month, time zones."""

import calendar
import datetime as dt
import re
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....models.arrays import Ints
from ....models.time_zones import offsets_ms, time_zone
from ...errors import InputError
from ...limits import TIME_RANGE_MS
from ..mapping import DateOrder

EPOCH_RANGE_S = (5e8, 1e10)  # from 1985: a smaller number is a duration or a spreadsheet's day
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH_NUMBERS = {name: str(number) for number, name in enumerate(_MONTHS.split(), start=1)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d(?:\.\d+)?)?(Z?)")
_COMPACT = r"^([12]\d{3})(\d\d)(\d\d)(?:t(\d\d):?(\d\d):?(\d\d)?|(\d\d)(\d\d)(\d\d))"
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?<a>[0-9]{1,4}|[a-z]{3,9})(?<mark>[-/. ]) ?(?<b>[0-9]{1,2}|[a-z]{3,9})[-/., ]+"
    r"(?<c>[0-9]{1,4})\.?"
    r"(?:(?:t|_|,? +)(?<hour>[0-9]{1,2})[:.](?<minute>[0-5][0-9])"
    r"(?:[:.](?<second>[0-5][0-9](?:[.,][0-9]+)?))?(?:\s*(?<half>[ap])\.?m\.?)?)?"
    r" *(?<zone>(?:z|utc|gmt)?"
    r"(?:(?<sign>[-+])(?<zone_h>[01]?[0-9]):?(?<zone_m>[0-5][0-9])?)?)$"
)


def iso_times(texts: pl.Series) -> pl.DataFrame | None:
    """The common spellings, read ten times as fast as others. None unless all texts have one."""
    if not (match := _ISO.fullmatch(texts[0] if len(texts) else "")):
        return None
    spelling = f"%Y-%m-%d{match[1]}%H:%M{':%S%.f' if match[2] else ''}{match[3]}"
    times = texts.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
    if times.has_nulls():
        return None
    return pl.DataFrame({"wall": times.dt.epoch("ms")}).with_columns(local=not match[3])


def date_fields(texts: pl.Series) -> pl.DataFrame:
    """The parts of each text. `a`, `b` and `c` are those of its date, in the order written."""
    tidy = texts.str.to_lowercase()
    number = tidy.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    tidy = tidy.str.replace(_COMPACT, "${1}-${2}-${3}t${4}${7}:${5}${8}:${6}${9}")
    tidy = tidy.str.replace(r":([-+z]|$)", "${1}")
    fields = tidy.str.extract_groups(_SPELLING).struct.unnest().with_columns(number=number)
    return fields.with_columns(
        year_first=pl.col("a").str.contains(r"^\d{4}$"),
        named_a=pl.col("a").str.contains("^[a-z]"),
        named_b=pl.col("b").str.contains("^[a-z]"),
    ).with_columns(
        _month_or_number("a"),
        _month_or_number("b"),
        pl.col("c", "hour", "minute", "zone_h", "zone_m").cast(pl.Int64).fill_null(0),
        pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0),
    )


def spelled_times(fields: pl.DataFrame, month_first: pl.Expr) -> pl.DataFrame:
    a, b, c, hour = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("hour")
    full_year = pl.when(c < 70).then(c + 2000).when(c < 100).then(c + 1900).otherwise(c)
    year = pl.when("year_first").then(a).otherwise(full_year)
    month = pl.when(month_first).then(a).otherwise(b)
    day = pl.when("year_first").then(c).when(month_first).then(b).otherwise(a)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    hour = (
        pl.when(pl.col("half").is_null() & (hour <= 24))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (pl.col("half") == "p"))
    )
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = 60 * hour + pl.col("minute") - east * (60 * pl.col("zone_h") + pl.col("zone_m"))
    spelled = date.dt.epoch("ms") + 60_000 * minutes + _whole(1000 * pl.col("second"))
    seconds = (pl.col("number") / per_s for per_s in (1, 1e3, 1e6, 1e9))
    epoch = pl.coalesce(pl.when(s.is_between(*EPOCH_RANGE_S)).then(1000 * s) for s in seconds)
    return fields.select(
        wall=pl.coalesce(spelled, _whole(epoch)), local=(pl.col("zone") == "").fill_null(False)
    )


def _whole(milliseconds: pl.Expr) -> pl.Expr:
    """Cut off below the millisecond, with room for a float that falls just short."""
    return (milliseconds + 5e-4).floor().cast(pl.Int64)


def _month_or_number(name: str) -> pl.Expr:
    field = pl.col(name)
    month = field.str.head(3).replace_strict(_MONTH_NUMBERS, default=None)
    return pl.coalesce(month, field).cast(pl.Int64, strict=False)


Place = Callable[[int], str]
"""Where the text with some index first stands."""

UNREADABLE = np.iinfo(np.int64).min
SKIPPED = UNREADABLE + 1  # a local time that the clocks jump over in spring

_HOUR_MS = 3_600_000


def meanings(local_ms: Ints, zone: str) -> tuple[Ints, Ints]:
    """The earlier and the later moment at which a zone's clocks show these times, or SKIPPED."""
    earlier, later = (local_ms - offsets_ms(local_ms, zone, fold=fold) for fold in (0, 1))
    return np.where(earlier > later, SKIPPED, earlier), np.where(earlier > later, SKIPPED, later)


class MonthFirstError(Exception):
    """Dates that were read day first have turned out otherwise: read the feed again."""


class Clock:
    """Reads a feed's times. One day above 12, in any file, settles whether the day comes first."""

    def __init__(self, timezone: str, date_order: DateOrder | None, guess: DateOrder) -> None:
        self.timezone = timezone
        self.written_in: str | None = None
        """The zone of the present table's times that have no offset, unless it is the site's."""
        self.read_local_times = False
        self._given, self._order = date_order, date_order or guess
        self._proof: str | None = None
        self._doubt: str | None = None

    def parse(self, texts: pl.Series, place: Place) -> tuple[Ints, Ints]:
        """The earlier and the later meaning of each text, in epoch milliseconds.

        They differ only in a repeated local hour. A text that is no time gives UNREADABLE or
        SKIPPED.
        """
        frame = self.wall_times(texts, place)
        times_ms, local = frame["wall"].fill_null(UNREADABLE).to_numpy(), frame["local"].to_numpy()
        self.read_local_times |= bool(local.any()) and not self.written_in
        zone, local = self.written_in or self.timezone, local & (times_ms != UNREADABLE)
        if zone == "UTC" or not local.any():
            return times_ms, times_ms
        earlier, later = times_ms.copy(), times_ms.copy()
        earlier[local], later[local] = meanings(times_ms[local], zone)
        return earlier, later

    def wall_times(self, texts: pl.Series, place: Place) -> pl.DataFrame:
        """`wall`, in milliseconds: from the epoch, or on the local clock where `local` is true."""
        frame = iso_times(texts)
        if frame is None:
            frame = self._spelled_times(texts, place)
        return frame.with_columns(pl.when(pl.col("wall").is_between(*TIME_RANGE_MS)).then("wall"))

    def midnight_ms(self, date: dt.date) -> int:
        midnight = dt.datetime.combine(date, dt.time(), time_zone(self.timezone))
        return round(1000 * midnight.timestamp())

    def finish(self) -> None:
        """Refuse a feed that never showed its order."""
        if self._doubt and not self._proof:
            raise InputError(self._doubt)

    def _spelled_times(self, texts: pl.Series, place: Place) -> pl.DataFrame:
        fields = date_fields(texts)
        open_order = ~pl.any_horizontal("year_first", "named_a", "named_b")
        if self._given is None:
            open_order &= pl.col("mark") != "."  # nobody writes month.day.year
            self._weigh(fields.with_row_index().filter(open_order), texts, place)
        return spelled_times(fields, pl.col("named_a") | (open_order & (self._order == "mdy")))

    def _weigh(self, dates: pl.DataFrame, texts: pl.Series, place: Place) -> None:
        a, b = pl.col("a"), pl.col("b")
        remedy = "pass --date-order dmy or mdy"
        sides: tuple[tuple[DateOrder, pl.Expr, pl.Expr], ...] = (("dmy", a, b), ("mdy", b, a))
        for order, day, month in sides:
            proofs = dates.filter(day.is_between(13, 31) & month.is_between(1, 12))["index"]
            if not len(proofs):
                continue
            if order != self._order and self._proof:
                first, other = ("month", "day") if order == "mdy" else ("day", "month")
                raise InputError(
                    f'{place(proofs[0])}: "{texts[proofs[0]]}" has the {first} first, but '
                    f'"{self._proof}" has the {other} first; {remedy}'
                )
            if order != self._order and self._doubt:
                raise MonthFirstError
            self._order, self._proof = order, texts[proofs[0]]
        doubtful = dates.filter(a.is_between(1, 12) & b.is_between(1, 12) & (a != b))
        if len(doubtful) and not self._doubt:
            index, one, two = doubtful.sort("c", "a", "b").select("index", "a", "b").row(0)
            self._doubt = (
                f'{place(index)}: "{texts[index]}" could be {one} {calendar.month_name[two]} or '
                f"{two} {calendar.month_name[one]}; {remedy}"
            )


def in_second_pass(
    times_ms: Ints, columns: NDArray[np.int32], *, newest_first: bool
) -> NDArray[np.bool_]:
    """Which rows of a repeated local hour belong to its second pass, by each detector's row order.

    The second pass starts where the detector's time steps back. Where it never does (hourly rows,
    or rows sorted by local time), it is the later half of the rows that share a time.
    """
    order = slice(None, None, -1 if newest_first else 1)
    frame = pl.DataFrame({"time": times_ms[order], "column": columns[order]})
    nights = np.unique(times_ms)
    nights = nights[np.diff(nights, prepend=nights[0] - 24 * _HOUR_MS) >= 24 * _HOUR_MS]
    frame = frame.with_columns(night=np.searchsorted(nights, times_ms[order], side="right"))
    back = (pl.col("time").diff() < 0).fill_null(False)
    stepped = back.cum_sum().over("column", "night") % 2 == 1
    later_half = (2 * pl.int_range(pl.len()) >= pl.len()).over("column", "time")
    second = pl.when(back.any().over("column", "night")).then(stepped).otherwise(later_half)
    return frame.select(second).to_series().to_numpy()[order]

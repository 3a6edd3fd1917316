"""Times as feed files spell them."""

import calendar
from collections.abc import Callable
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ..limits import TIME_RANGE_MS
from ..rows import Integers

DateOrder = Literal["dmy", "mdy"]

UNREADABLE = np.iinfo(np.int64).min
SKIPPED = UNREADABLE + 1  # a local time that the clocks jump over in spring

EPOCH_RANGE_S = (5e8, 1e10)  # from 1985: a smaller number is a duration or a spreadsheet's day
_HOUR_MS = 3_600_000
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH_NUMBERS = {name: str(number) for number, name in enumerate(_MONTHS.split(), start=1)}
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


def check_timezone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise InputError(
            f'--timezone: "{name}" is not a time zone; give a name such as Europe/Berlin'
        ) from None


def parse_times(
    texts: pl.Series, *, timezone: str, date_order: DateOrder | None, place: Callable[[int], str]
) -> tuple[Integers, Integers]:
    """The earlier and the later meaning of each text, in epoch milliseconds.

    They differ only in a repeated local hour. A text that is no time gives UNREADABLE or SKIPPED.
    """
    utc = texts.str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_unit="ms", strict=False, cache=False)
    frame = pl.DataFrame({"wall": utc.dt.epoch("ms")}).with_columns(local=False)
    if utc.has_nulls():  # the common spelling above is read ten times as fast as the others
        frame = _wall_times(texts, date_order, place)
    wall = pl.when(pl.col("wall").is_between(*TIME_RANGE_MS)).then("wall")
    if timezone == "UTC" or not frame["local"].any():
        times_ms = frame.select(wall.fill_null(UNREADABLE)).to_series().to_numpy()
        return times_ms, times_ms

    def meaning(which: Literal["earliest", "latest"]) -> Integers:
        zoned = wall.cast(pl.Datetime("ms")).dt.replace_time_zone(
            timezone, ambiguous=which, non_existent="null"
        )
        local = pl.when(pl.col("local") & wall.is_not_null())
        time = local.then(zoned.dt.epoch("ms").fill_null(SKIPPED)).otherwise(wall)
        return frame.select(time.fill_null(UNREADABLE)).to_series().to_numpy()

    return meaning("earliest"), meaning("latest")


def in_second_pass(
    times_ms: Integers, columns: NDArray[np.int32], *, newest_first: bool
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


def _wall_times(
    texts: pl.Series, date_order: DateOrder | None, place: Callable[[int], str]
) -> pl.DataFrame:
    """`wall`, in milliseconds: from the epoch, or on the local clock where `local` is true."""
    tidy = texts.str.strip_chars().str.to_lowercase()
    number = tidy.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    tidy = tidy.str.replace(_COMPACT, "${1}-${2}-${3}t${4}${7}:${5}${8}:${6}${9}")
    tidy = tidy.str.replace(r":([-+z]|$)", "${1}")
    fields = tidy.str.extract_groups(_SPELLING).struct.unnest().with_columns(number=number)
    fields = fields.with_columns(
        year_first=pl.col("a").str.contains(r"^\d{4}$"),
        named_a=pl.col("a").str.contains("^[a-z]"),
        named_b=pl.col("b").str.contains("^[a-z]"),
    ).with_columns(
        _month_or_number("a"),
        _month_or_number("b"),
        pl.col("c", "hour", "minute", "zone_h", "zone_m").cast(pl.Int64).fill_null(0),
        pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0),
    )
    open_order = ~pl.any_horizontal("year_first", "named_a", "named_b")
    if date_order is None:
        open_order &= pl.col("mark") != "."  # nobody writes month.day.year
        date_order = _date_order(fields.with_row_index().filter(open_order), texts, place)
    month_first = pl.col("named_a") | (open_order & (date_order == "mdy"))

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
    epoch = (
        pl.when(pl.col("number").is_between(*EPOCH_RANGE_S))
        .then(1000 * pl.col("number"))
        .when((pl.col("number") / 1000).is_between(*EPOCH_RANGE_S))
        .then("number")
    )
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


def _date_order(dates: pl.DataFrame, texts: pl.Series, place: Callable[[int], str]) -> DateOrder:
    """The order that a day above 12 proves. A file without such proof is refused."""
    a, b = pl.col("a"), pl.col("b")
    day_first = dates.filter(a.is_between(13, 31) & b.is_between(1, 12))
    month_first = dates.filter(b.is_between(13, 31) & a.is_between(1, 12))
    doubtful = dates.filter(a.is_between(1, 12) & b.is_between(1, 12) & (a != b))
    remedy = "pass --date-order dmy or mdy"
    if len(day_first) and len(month_first):
        one, other = day_first["index"][0], month_first["index"][0]
        raise InputError(
            f'{place(other)}: "{texts[other]}" has the month first, but "{texts[one]}" has the '
            f"day first; {remedy}"
        )
    if len(doubtful) and not len(day_first) and not len(month_first):
        index, first, second = doubtful.sort("c", "a", "b").select("index", "a", "b").row(0)
        raise InputError(
            f'{place(index)}: "{texts[index]}" could be {first} {calendar.month_name[second]} or '
            f"{second} {calendar.month_name[first]}; {remedy}"
        )
    return "mdy" if len(month_first) else "dmy"

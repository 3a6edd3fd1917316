"""A row's time, where no one cell holds it: a date and a clock or number, or a file's name."""

import datetime as dt
import re
from contextlib import suppress

import numpy as np
import polars as pl

from ....models.arrays import Ints
from ..mapping import ClockUnit
from ..tables import Chunk, Table
from .cells import Coded, as_text
from .header import Columns, named_time
from .parse import Context
from .sumo import DEFAULT_DATE
from .times import EPOCH_RANGE_S

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)")
_TIME_OF_DAY = r"(?i)^\s*\d{1,2}[:.]\d\d([:.]\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*$"
_MIDNIGHT = r"[T ]0?0:00(:00(\.0+)?)?$"
_UNITS: dict[ClockUnit, str] = {  # by the column's name
    "hhmmss": "hhmmss",
    "hhmm": "hhmm",
    "hour": "hour|stunde|heure|hora|^(h|hr|hh|std|uur|ora)$",
    "minute": "minut|^mins?$",
    "second": "se[ck]und|second|^(s|secs?|sek)$",
}
_SECONDS: dict[ClockUnit, int] = {"hour": 3600, "minute": 60, "second": 1}


class DayClock:
    """Of one table. Call `times` with each chunk in turn."""

    def __init__(self, table: Table, columns: Columns, context: Context) -> None:
        self._table, self._columns, self._context = table, columns, context
        self._unit = context.mapping.clock_unit
        self._midnight_ends: bool | None = None  # whether 0:00 ends the day beside it
        self._numbered: bool | None = None  # whether the first column only counts the rows

    def times(self, chunk: Chunk, first: Coded, done: int) -> Coded:
        """`first` is the chunk's first column, and `done` rows came before it."""
        table, count, rows = self._table, len(self._columns.time), len(chunk.lines)
        if count == 2:
            return self._joined(*(as_text(c).str.strip_chars() for c in chunk.columns[:2]))
        if not count and self._columns.layout != "wide":
            return Coded.constant(named_time(table) or "", rows)
        if count and self._numbered is None:  # as pandas writes its index
            numbers = [first[row] for row in range(min(rows, 3))]
            self._numbered = not table.header[self._columns.time[0]] and numbers == ["0", "1", "2"]
        if not count or self._numbered:
            return self._steps(rows, done)
        if (day := named_date(table)) and (bare := first.texts.str.contains(_TIME_OF_DAY)).any():
            return Coded((f"{day} " + first.texts).zip_with(bare, first.texts), first.codes)
        if day := self._context.date or (DEFAULT_DATE if table.simulated else None):
            seconds = first.texts.str.replace(",", ".").cast(pl.Float64, strict=False)
            if (small := seconds.is_between(0, EPOCH_RANGE_S[0]).fill_null(False)).any():
                since_ms = (1000 * seconds.zip_with(small, 0 * seconds)).fill_nan(0).fill_null(0)
                texts = self._after(day, since_ms.round().to_numpy().astype(np.int64))
                return Coded(texts.zip_with(small, first.texts), first.codes)
        return first

    def _joined(self, date: pl.Series, time: pl.Series) -> Coded:
        numbers = time.str.extract(r"^([0-9]{1,6})(?:[.,]0+)?$").cast(pl.Int64)
        numbers = numbers.set(~date.str.contains("[0-9]").fill_null(False), None)  # a total
        if numbers.null_count() < len(numbers):
            seconds = self._seconds(numbers)
            parts = seconds // 3600, seconds // 60 % 60, seconds % 60
            clock = pl.concat_str((p.cast(pl.String).str.zfill(2) for p in parts), separator=":")
            time = pl.select(clock).to_series().fill_null(time)
        time = self._with_day_ends(date, time) if self._columns.ended else time
        joined = date.str.replace(_MIDNIGHT, "") + " " + time
        return Coded.of(joined.zip_with(time.str.contains(_TIME_OF_DAY).fill_null(False), time))

    def _seconds(self, numbers: pl.Series) -> pl.Series:
        """Since midnight. The first chunk settles what the numbers count."""
        position, values = self._columns.time[1], numbers.drop_nulls().to_numpy()
        name, most = self._table.names[position], values.max()
        named = (unit for unit, hint in _UNITS.items() if re.search(hint, name))
        packed = (values % 100 < 60).all() and (values // 100 % 100 < 60).all()
        if not self._unit:
            self._unit = next(named, "second" if most > 2400 and not packed else None)
            if self._unit == "hour" and most > 24:
                self._unit = None
        if not self._unit:
            likely = "hhmmss" if most > 2400 else "hhmm" if packed else "minute"
            likely = "hour" if most <= 24 else likely
            raise self._table.error(
                f'cannot tell what the numbers of "{self._table.header[position]}" count; if this '
                f"guess is right, add --clock-unit {likely}; the units are {', '.join(_UNITS)}"
            )
        if self._unit in ("hhmm", "hhmmss"):
            numbers = numbers * (100 if self._unit == "hhmm" else 1)
            return numbers // 10_000 * 3600 + numbers // 100 % 100 * 60 + numbers % 100
        if self._unit == "hour" and not self._columns.ended:
            return (numbers - self._first_hour(values)) * 3600
        return numbers * _SECONDS[self._unit]

    def _first_hour(self, hours: Ints) -> int:
        """Hours from 1 to 24 are named by their ends. A part of a day goes by the files before."""
        first = 0 if hours.min() == 0 else 1 if hours.max() == 24 else None
        earlier = self._context.first_hours
        if first and earlier == [None]:
            raise self._table.error(
                "its hours run up to 24, and those before it could not show that; if hour 1 is "
                "from 0:00 to 1:00 in all of them, add --stamped end"
            )
        if first is not None or not earlier:
            earlier[:] = [first]
        return earlier[0] or 0

    def _with_day_ends(self, date: pl.Series, time: pl.Series) -> pl.Series:
        """Some exports give a day's last interval the end 0:00, beside the date that is over."""
        midnight = time.str.contains(r"^0?0[:.]00([:.]00)?$").fill_null(False)
        if self._midnight_ends is None and midnight.any():
            late = time.str.contains("^(1[2-9]|2[0-3])[:.]").shift() & (date == date.shift())
            self._midnight_ends = bool(late[midnight.arg_true()[0]])
        return time.set(midnight, "24:00") if self._midnight_ends else time

    def _steps(self, rows: int, done: int) -> Coded:
        """The times of a wide table that has none."""
        date, tick_s = self._context.date, self._context.site.tick_s
        if not date or not tick_s:
            raise self._table.error(
                "no column holds the time; add --time-column NAME, or, if the rows follow each "
                "other from a midnight, --date YYYY-MM-DD and --tick SECONDS"
            )
        steps = np.arange(rows)
        return Coded(self._after(date, 1000 * tick_s * (done + steps)), steps.astype(np.uint32))

    def _after(self, date: dt.date, since_ms: Ints) -> pl.Series:
        times_ms = self._context.clock.midnight_ms(date) + since_ms
        return pl.Series(np.datetime_as_string(times_ms.astype("M8[ms]"), timezone="UTC"))


def named_date(table: Table) -> dt.date | None:
    for text in (*table.header[:1], table.sheet, table.path.name):
        if match := _DATE.search(text):
            with suppress(ValueError):
                return dt.date(*map(int, match.groups()))
    return None


def is_clock(name: str) -> bool:
    """Whether a column's name suggests a number for the time of day."""
    return bool(re.search("|".join(_UNITS.values()), name.lower()))

"""A centre's time-of-day table, from CSV or Excel.

A row gives days, a time and a plan. Or each day has a column, which holds a tick, the plan or its
hours. A time is when a plan starts, or a range.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...models.plans.timetable import DAYS, Breakpoint, Timetable, clock, days_text
from ..calendar import WEEKDAYS
from ..errors import InputError
from ..ids import folded
from ..site import DAY_S
from .files import FLOAT_ID, MISSING_WORDS, column_name
from .tables import Table, open_tables

EXAMPLE = "days,start,plan"
MAX_ROWS = 2000
HOLIDAY = 7
_WEEK_S = 7 * DAY_S
_COLUMNS = {  # the first pattern that a column fits wins
    "days": (r"(week_?)?days?(_s|_of_(the_)?week|_type)?|dow|(wochen)?tage?",),
    "start": (
        r"(start|begin|from)s?(_?(time|at|hour))?|beginn|von",
        r"time(_of_day|_from|s)?|tod|hours?|hr|(uhr)?zeit",
        r"(time_)?period",
    ),
    "minute": (r"(start_?)?min(ute)?s?",),
    "end": (r"(end|stop|finish|to|until)s?(_?(time|at|hour))?|time_to|ende|bis",),
    "plan": (
        r"((signal|timing|coord\w*)_?)?(plan|pattern|program(me?)?)(_?(name|no|nr|number|id))?",
        r"action(_(no|number))?",
    ),
    "place": (r"(intersection|signal|controller|site|zone|group|corridor)(_?(id|no|name))?",),
}
_GERMAN = "Montag", "Dienstag", "Mittwoch", "Donnerstag", "Freitag", "Samstag", "Sonntag"
_DAY_WORDS = {
    **{
        f"{name.lower()}s"[:length]: (day,)
        for names in (WEEKDAYS, _GERMAN)
        for day, name in enumerate(names)
        for length in range(2, len(name) + 2)
    },
    "m": (0,),
    "w": (2,),
    "weds": (2,),
    "f": (4,),
    **dict.fromkeys(
        ("weekday", "weekdays", "workday", "workdays", "working", "mtwtf"), (0, 1, 2, 3, 4)
    ),
    **dict.fromkeys(("weekend", "weekends", "wochenende"), (5, 6)),
    **dict.fromkeys(("daily", "all", "every", "everyday", "täglich"), tuple(range(7))),
    **dict.fromkeys(("holiday", "holidays", "ph", "feiertag", "feiertage"), (HOLIDAY,)),
}
_FILLERS = {"and", "und", "day", "days", "public", "bank", "only", "plan"}
_TO = r"\s*(?:[-–—]|\b(?:to|thru|through|bis)\b)\s*"
_TICKS = {"x", "1", "y", "yes", "true", "✓", "✔", "ja", "wahr"}
_NO_TICKS = MISSING_WORDS | {"0", "n", "no", "false", "nein", "falsch"}
_OTHERWISE = r"(all )?other( times)?|otherwise|default|all day|"
_DAY_ZERO = r"^(1899|19[07]0)-\d\d-\d\d[ T]"  # which a database puts before a time of day
_TIME = re.compile(
    r"(\d{1,2}?)(?:[:.h]?(\d\d)(?::(\d\d)(?:\.0+)?)?)?"
    r"\s*(?:([ap])\.?(?:m\.?)?|h|hrs|uhr)?"
)


class Entry(NamedTuple):
    """One plan on some days, as it is written."""

    place: str
    days: Sequence[int]
    start: str
    end: str
    plan: str


class _Span(NamedTuple):
    start: int
    """In seconds of the week."""
    length_s: int
    """0 if only the start is given."""
    plan: str
    place: str

    @property
    def end(self) -> int:
        return self.start + self.length_s


def read_timetable(path: Path, *, encoding: str | None = None) -> tuple[Timetable, list[str]]:
    """With notes on what was left out or filled in. Raises InputError."""
    by_signal: dict[str, list[Entry]] = {}
    for table in open_tables(path, score=_score, measure=None, encoding=encoding):
        for signal, entry in _entries(table):
            by_signal.setdefault(signal, []).append(entry)
    entries = [entry for own in by_signal.values() for entry in own]
    if not (days := {day for entry in entries for day in entry.days}) - {HOLIDAY}:
        raise InputError(f"{path}: it gives no day of the week a plan; add rows of {EXAMPLE}")
    (first, timetable), *others = ((name, _timetable(own)) for name, own in by_signal.items())
    for name, other in others:
        if other != timetable:
            raise InputError(
                f'{path}: "{first}" and "{name}" have different tables, and a site has one; '
                "keep the rows of the one that stands for the network"
            )
    notes = ["Holidays are left out: the table goes by the day of the week."] * (HOLIDAY in days)
    if lacking := sorted(set(range(7)) - days):
        plan = timetable.plan_on(lacking[0], DAY_S - 1)
        notes.append(f'No row is for {days_text(lacking)}, so "{plan}" runs on.')
    return timetable, notes


def _roles(cells: Sequence[str]) -> dict[str, int]:
    """The column of each role that a header names."""
    names, roles = [column_name(re.sub(r"\(.*\)|\[.*\]", "", cell)) for cell in cells], {}
    for role, patterns in _COLUMNS.items():
        found = (n for p in patterns for n, name in enumerate(names) if re.fullmatch(p, name))
        if (column := next(found, None)) is not None:
            roles[role] = column
    return roles


def _day_columns(cells: Sequence[str]) -> dict[int, list[int]]:
    """A row of one letter each, from Monday or Sunday on, is told by its order."""
    letters = "".join(cell.upper() if len(cell) == 1 else " " for cell in cells)
    for week, first in ("MTWTFSS", 0), ("SMTWTFS", 6):
        if (at := letters.find(week)) >= 0:
            return {at + n: [(first + n) % 7] for n in range(7)}
    columns = {n: days for n, cell in enumerate(cells) if (days := _days(cell))}
    return columns if len(columns) > 1 else {}


def _score(cells: Sequence[str]) -> int:
    return len(_roles(cells)) + 2 * bool(_day_columns(cells))


def _entries(table: Table) -> Iterator[tuple[str, Entry]]:
    """Each with its signal or group, if the table has a column of them."""
    roles, by_day = _roles(table.header), _day_columns(table.header)
    roles = {role: column for role, column in roles.items() if column not in by_day}
    if by_day and 0 not in {*by_day, *roles.values()} and not {"start", "plan"} & roles.keys():
        roles["start"] = 0  # under a blank corner
    if len({"start", "plan"} & roles.keys()) < (1 if by_day else 2):
        lacking = "plan" if "start" in roles else "start"
        raise table.error(f'there is no column "{lacking}"; name the columns {EXAMPLE}')
    above = {"days": table.sheet if _days(table.sheet) else "" if "days" in roles else "daily"}
    for place, cells in _rows(table):
        row = dict.fromkeys(_COLUMNS, "") | {role: cells[n] for role, n in roles.items()}
        if not any(row[role] for role in ("start", "end", "plan")) and not any(
            cells[n] for n in by_day
        ):
            above["days"] = row["days"] if _days(row["days"]) else above["days"]
            continue  # a heading or a footnote
        above |= {role: row[role] for role in ("days", "place") if row[role]}  # merged cells
        start = f"{row['start']}:{row['minute']:0>2}" if row["minute"] else row["start"]
        entry = Entry(place, (), start, row["end"], row["plan"])
        if by_day:
            entries = [
                one
                for n, days in by_day.items()
                for one in _of_cell(entry._replace(days=days), cells[n], roles)
            ]
        elif days := _days(above["days"]):
            entries = [entry._replace(days=days)]
        else:
            why = ", since numbers count from Sunday or from Monday" * above["days"][:1].isdigit()
            raise InputError(
                f'{place}: "{above["days"]}" names no days; write them as Mon-Fri or Sat Sun{why}'
            )
        yield from ((above.get("place", ""), one) for one in entries)


def _rows(table: Table) -> Iterator[tuple[str, list[str]]]:
    count = 0
    for chunk in table.chunks(range(len(table.header)), ()):
        if (count := count + len(chunk.lines)) > MAX_ROWS and any(
            column.null_count() < len(column) for column in chunk.columns
        ):
            raise table.error(f"a timetable may have {MAX_ROWS:,} rows; check that this is one")
        for n, row in enumerate(zip(*chunk.columns, strict=True)):
            place = table.place(int(chunk.lines[n]))
            cells = ["" if cell is None else " ".join(str(cell).split()) for cell in row]
            if cells[0].startswith("#") or tuple(cells) == table.header:
                continue
            if chunk.broken is not None and chunk.broken[n]:
                raise InputError(f"{place}: {table.breakage}")
            yield place, cells


def _of_cell(entry: Entry, cell: str, roles: dict[str, int]) -> list[Entry]:
    """A day's column holds whatever the row itself does not give."""
    if cell.lower() in MISSING_WORDS - {"none"}:
        return []
    if "plan" not in roles:
        return [entry._replace(plan=cell)]
    if "start" not in roles:
        return [entry._replace(start=hours.strip()) for hours in re.split("[,;&]| and ", cell)]
    if cell.lower() not in _TICKS | _NO_TICKS:
        raise InputError(f'{entry.place}: "{cell}" is no tick; write x for the days that apply')
    return [entry] * (cell.lower() in _TICKS)


def _days(text: str) -> list[int]:
    """Empty if it is not understood.

    >>> _days("Sun to Tues, Fri."), _days("Weekends & public holidays"), _days("1-5")
    ([0, 1, 4, 6], [5, 6, 7], [])
    """
    text = re.sub(_TO, "-", re.sub(r"[._]", " ", text.lower()))
    days: set[int] = set()
    for word in set(re.findall(r"[\w-]+", text)) - _FILLERS:
        ends = [_DAY_WORDS.get(end, ()) for end in word.split("-")]
        if not all(ends):
            return []
        if len(ends) == 2 and HOLIDAY not in ends[0] + ends[1]:
            first, last = ends[0][0], ends[1][-1]
            ends = [tuple((first + n) % 7 for n in range((last - first) % 7 + 1))]
        days.update(*ends)
    return sorted(days)


def _second(text: str, place: str, *, military: bool, ending: bool = False) -> int:
    """After midnight, to the minute. Where `military`, a bare 15 is 00:15.

    >>> [_second(t, "", military=False) / 3600 for t in ("7", "0730", "7.30 pm", "12 AM", "0.3125")]
    [7.0, 7.5, 19.5, 0.0, 7.5]
    """
    plain = {"midnight": "0:00", "noon": "12:00"}.get(text.lower(), text.lower())
    if re.fullmatch(r"0[.,](\d|\d{3,}|25|50?|75)", plain) and float(plain.replace(",", ".")):
        if len(plain) > 4:  # a share of the day, as a spreadsheet keeps it
            return 60 * round(1440 * float(plain.replace(",", ".")))
    elif found := _TIME.fullmatch(plain.zfill(4) if military and plain.isdigit() else plain):
        hour, minute, second = (int(part or 0) for part in found.groups()[:3])
        known = minute < 60 and second < 60 and not (found[4] and hour > 12)
        hour = hour % 12 + 12 * (found[4] == "p") if found[4] else hour
        minutes = 60 * hour + minute + (second >= 30 or (ending and minute % 5 == 4))  # 08:59
        if known and minutes <= 1440:
            return 60 * minutes
    raise InputError(f'{place}: "{text}" is no clear time of day; write it as 07:30')


def _spans(entries: Sequence[Entry]) -> Iterator[_Span]:
    times = [_start_and_end(entry) for entry in entries]
    military = any(re.fullmatch(r"\d{3,4}", time) for pair in times for time in pair)
    spellings: dict[str, str] = {}
    for entry, (first, last) in zip(entries, times, strict=True):
        if not entry.plan:
            raise InputError(f"{entry.place}: the plan is empty; give its name or number")
        plan = spellings.setdefault(folded(entry.plan), re.sub(FLOAT_ID, r"\1", entry.plan))
        start, length_s = _second(first, entry.place, military=military), 0
        if last:
            end = _second(last, entry.place, military=military, ending=True)
            if last[-1] in "mM" and first[-1].isdigit() and start + DAY_S // 2 < end:
                start += DAY_S // 2  # 4-6 PM
            length_s = (end - start) % DAY_S or DAY_S
        for day in sorted({*entry.days} - {HOLIDAY}):
            yield _Span(day * DAY_S + start, length_s, plan, entry.place)


def _start_and_end(entry: Entry) -> tuple[str, str]:
    start, end = (re.sub(_DAY_ZERO, "", time) for time in (entry.start, entry.end))
    if end.lower() not in MISSING_WORDS:
        return start, end
    if re.fullmatch(_OTHERWISE, start.lower()):
        return "0:00", "24:00"
    first, last, *_ = *re.split(_TO, start, maxsplit=1), ""
    return (first, last) if first else (start, "")


def _timetable(entries: Sequence[Entry]) -> Timetable:
    if not (spans := [*{span[:3]: span for span in _spans(entries)}.values()]):
        raise InputError(f"{entries[0].place}: these rows are only for holidays; remove them")
    edges = {edge % _WEEK_S for span in spans for edge in (span.start, span.end)}
    edges.update(range(0, _WEEK_S, DAY_S))
    return Timetable.of(Breakpoint(*divmod(t, DAY_S), _plan_at(t, spans)) for t in sorted(edges))


def _plan_at(time: int, spans: Sequence[_Span]) -> str:
    """A range inside another is an exception to it. A start without an end lasts until the next."""
    day, second = divmod(time, DAY_S)
    today = [span for span in spans if span.start // DAY_S == day]
    ages = {span: (time - span.start) % _WEEK_S for span in spans}
    running = [span for span in spans if ages[span] < span.length_s]
    latest = min((ages[span] for span in spans if not span.length_s), default=None)
    if whole := [span for span in running if span.length_s == DAY_S]:
        whole += [span for span in today if not span.length_s]  # which would never run
    fitting = (
        [span for span in running if span.length_s < DAY_S and ages[span] <= second]
        or [span for span in running if span.length_s < DAY_S]  # from the night before
        or whole
        or [span for span in spans if not span.length_s and ages[span] == latest]
        or [span for span in today if time + DAY_S < span.end]  # Monday's 22:00-06:00, at 03:00
    )
    if not fitting:
        before = min(spans, key=lambda span: (time - span.end) % _WEEK_S)
        raise InputError(
            f"{before.place}: no plan runs after this one, on {_when(time)}; add a row with "
            "empty times for the plan of all other times"
        )
    inner = min(fitting, key=lambda span: span.length_s)
    for other in fitting:
        around = inner.length_s and other.start <= inner.start and inner.end <= other.end
        if other.plan != inner.plan and not (around and other.length_s > inner.length_s):
            when = _when(max(other.start, inner.start))
            raise InputError(
                f'{other.place}: "{other.plan}" runs on {when}, and so does "{inner.plan}" '
                f"({inner.place.rpartition(', ')[2]}); mend the days or the times of one"
            )
    return inner.plan


def _when(time: int) -> str:
    return f"{DAYS[time // DAY_S % 7]} {clock(time % DAY_S)}"

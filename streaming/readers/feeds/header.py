"""What each column of a table holds, by its name or by the mapping."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ....models.measures import PLAN, Measure
from ...errors import InputError
from ..files import column_name
from ..mapping import UNITS, FeedMapping, Layout, Unit
from ..tables import Table
from .slots import clock_slots, is_named_by, numbered_slots
from .suggestions import missing_options, paired_columns

# The names that need no option, the likeliest first.
_NAMES = {
    "time": ("time", "timestamp", "time_stamp", "datetime", "date_time"),
    "date": ("date",),
    "intersection": (
        "intersection",
        "intersection_id",
        "deviceid",
        "device_id",
        "signalid",
        "signal_id",
    ),
    "approach": ("approach", "approach_id", "detector", "detector_id"),
    "event": ("eventid", "event_id", "eventcode", "event_code"),
    "parameter": ("parameter", "eventparam", "event_param", "event_parameter"),
}
_VALUES: dict[str, tuple[Measure, Unit | None]] = {
    **{measure.value: (measure, None) for measure in Measure},
    "queue_ft": (Measure.QUEUE_M, "ft"),
    "volume": (Measure.COUNT, None),
    "veh_h": (Measure.COUNT, "veh/h"),
    "vph": (Measure.COUNT, "veh/h"),
    "occupancy_percent": (Measure.OCCUPANCY, "percent"),
    "occupancy_fraction": (Measure.OCCUPANCY, "fraction"),
    "speed_mph": (Measure.SPEED, "mph"),
    "speed_kmh": (Measure.SPEED, "km/h"),
    "speed_km_h": (Measure.SPEED, "km/h"),
}
TOTALS = ("total", "sum")  # a wide table's column that is no detector
_END = re.compile(r"^end|end(ing|e)?(_|$)|(^|_)(bis|until|fin|to)(_|$)")  # in a time column's name
_VEHICLES = re.compile(r"(total_?)?(count|vol(ume)?|flow|vph|veh_h|vehicles|intensity)")
_NAMED_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_T ]?([012]\d)[-_.:h]?([0-5]\d)"
    r"(?:[-_.:]?([0-5]\d))?(?!\d)(Z)?"
)
_DATA = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[T ]\d\d?:\d\d.*|1\d{9}(\d{3})?")
_SUMO_TIMES = ("data_timestep", "interval_begin")


@dataclass(frozen=True)
class Columns:
    """Positions in the header."""

    layout: Layout
    time: tuple[int, ...]
    """A time, a date and a time, or none."""
    ids: tuple[int, ...]
    """An intersection and an approach, a detector, or none."""
    values: tuple[int, ...]
    measure: Measure
    unit: Unit | None = None
    starts_s: tuple[int, ...] = field(default=())
    """Of the values in a daily table."""
    others: tuple["Columns", ...] = ()
    """The table's other measures."""
    plan: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    """Of the values' detectors in a wide table."""
    parts: tuple[int, ...] = ()
    """That split a reading, as by class of vehicle."""
    vehicles: tuple[int, ...] = ()
    """The count beside each speed."""
    ended: bool = False
    """Whether a time is the end of its interval."""

    @property
    def wanted(self) -> list[int]:
        """All that are read, in the order of a chunk's columns."""
        values = (n for columns in (self, *self.others) for n in columns.values)
        return [*self.time, *self.ids, *values, *self.plan, *self.parts, *self.vehicles]

    def describe(self, table: Table) -> str:
        def named(positions: Sequence[int], otherwise: str = "") -> str:
            return " + ".join(f'"{table.header[n]}"' for n in positions) or otherwise

        ids = named(self.ids, "the file's name")
        if self.layout == "wide":
            ids = f"{ids} + the header" if self.ids else "the header"
        time = named(self.time, "--date and --tick" if self.layout == "wide" else "the name")
        values = named(self.values) if len(self.values) <= 2 else f"{len(self.values)} columns"
        if self.layout == "events":
            return f"a controller's log: time from {time}, controllers from {ids}"
        if self.layout == "daily":
            ids = ids if self.time else "the first column"
            values = f"{len(self.values)} intervals a day"
        unit = f" in {self.unit}" if self.unit else ""
        more = [named(o.values) if len(o.values) <= 2 else o.measure for o in self.others]
        more += [named(self.plan)] * len(self.plan)
        more += [f"put together over {named(self.parts)}"] * bool(self.parts)
        time += " (each interval's end)" * self.ended
        read = f"{self.layout} table: time from {time}", f"ids from {ids}", values + unit, *more
        return ", ".join(read)


def is_sumo(header: Sequence[str]) -> bool:
    return any(name in header for name in _SUMO_TIMES)


def named_time(table: Table) -> str | None:
    """The date and time in the name of a file that is a snapshot."""
    match = _NAMED_TIME.search(table.path.name)
    return match and "{}-{}-{}T{}:{}:{}{}".format(*match.groups("00")[:6], match[7] or "")


def header_score(cells: Sequence[str], mapping: FeedMapping) -> int:
    names = set(map(column_name, cells))
    given = {column_name(part) for name in _given(mapping) for part in (name, *name.split("+"))}
    roles = sum(not names.isdisjoint(known) for known in (*_NAMES.values(), _VALUES, _SUMO_TIMES))
    return roles + len(names & given - {""}) + bool(clock_slots(cells) or numbered_slots(cells))


def find_columns(table: Table, mapping: FeedMapping, measure: Measure | None) -> Columns:
    """Raises InputError with all the options to add, if the names leave any doubt."""
    names = set(table.names)
    plain = {"time", "intersection", "approach"} <= names and not names.isdisjoint(_VALUES)
    foreign = any(column_name(name) not in names for name in _given(mapping))
    if plain and (foreign or mapping.layout not in (None, "long")):
        mapping = FeedMapping()  # the rest is for other files
    columns = _Search(table, mapping, measure).columns()
    said = any(_END.search(table.names[n]) for n in columns.time[-1:])
    ended = mapping.stamped == "end" if mapping.stamped else said
    if columns.layout == "daily":
        ended = ended and is_named_by(table.header[columns.values[0]], columns.starts_s[0])
    return replace(columns, ended=ended and columns.layout != "events")


def _given(mapping: FeedMapping) -> list[str]:
    ids = mapping.intersection_column, mapping.approach_column, mapping.detector_column
    names = mapping.time_column, *ids, mapping.value_column, *_split(mapping.sum_over)
    return [name for name in names if name]


def _split(names: str | None) -> list[str]:
    return names.split("+") if names else []


class _Search:
    def __init__(self, table: Table, mapping: FeedMapping, measure: Measure | None) -> None:
        self._table, self._mapping, self._measure = table, mapping, measure
        self._free = {n: name for n, name in enumerate(table.names) if table.header[n]}
        named = {_VALUES[name][0] for name in table.names if name in _VALUES}
        self._named = [measure for measure in Measure if measure in named]
        self._lacking: list[str] = []
        self._found: dict[str, str] = {}
        self._reserved = set(map(column_name, _given(mapping)))

    def columns(self) -> Columns:
        mapping, header = self._mapping, self._table.header
        if (
            any(map(_DATA.fullmatch, header[:3]))
            and sum(map(bool, map(_DATA.fullmatch, header))) < 3
            and not header_score(header, mapping)
        ):
            raise self._table.error(
                "there is no header, as this row holds data; add a first row that names the "
                "columns, such as time,intersection,approach,count"
            )
        time = self._time()
        dated = not time or self._table.names[time[-1]] not in _NAMES["time"]
        slots = clock_slots(header) or (numbered_slots(header) if dated or mapping.layout else {})
        events = all(
            set(_NAMES[role]) & set(self._free.values()) for role in ("event", "parameter")
        )
        layout = mapping.layout or ("daily" if slots else "events" if events else "long")
        if layout == "wide" or (mapping.columns and not mapping.layout):
            return self._wide(time or (0,) * (not header[0]))
        if layout == "daily":
            if not slots:
                raise self._table.error("no columns divide the day; name them like 0:00, 0:15, ...")
            if len(set(slots.values())) < 0.9 * len(slots):
                raise self._table.error(
                    "several columns start at one time of day; name them by the 24-hour clock, or "
                    "with AM and PM, and give each direction or measure a row or a file of its own"
                )
            self._free = {n: name for n, name in self._free.items() if n not in slots}
            parts, ids = self._parts(), self._ids(any_name=True)
            daily = self._finish(layout, time[:1], ids, tuple(slots), tuple(slots.values()))
            return replace(daily, parts=parts)
        if not time and not named_time(self._table):
            self._lacking.append("time")
        if layout == "events":
            signal = self._need("intersection", mapping.intersection_column)
            code = self._need("value", mapping.value_column, _NAMES["event"])
            channel = self._need("approach", mapping.approach_column, _NAMES["parameter"])
            self._refuse_if_lacking()
            return Columns(layout, time, signal, channel + code, Measure.OCCUPANCY)
        first, *more = self._value_names() or [[]]
        value = self._need("value", mapping.value_column, first)
        others = [] if mapping.value_column else [self._find(None, names) for names in more]
        plan = self._find(None, (PLAN,))
        parts, ids = self._parts(), self._ids(any_name=False)
        lead, *rest = (self._finish(layout, time, ids, v) for v in (value, *filter(None, others)))
        counts = [n for n, name in enumerate(self._table.names) if _VEHICLES.fullmatch(name)]
        speeds = any(one.measure is Measure.SPEED for one in (lead, *rest))
        vehicles = tuple(counts[:speeds])
        return replace(lead, others=tuple(rest), plan=plan, parts=parts, vehicles=vehicles)

    def _wide(self, time: tuple[int, ...]) -> Columns:
        given, header = self._mapping.intersection_column, self._table.header
        ids = self._find(given, _NAMES["intersection"] if self._mapping.columns else ())
        parts, found = self._parts(), []
        if not self._mapping.columns:
            if option := paired_columns([header[n] for n in self._free], by_site=bool(ids)):
                raise self._table.error(
                    f"each detector has several columns; if this guess is right, add {option}"
                )
            one = self._finish("wide", time, ids, tuple(self._free))
            return replace(one, names=tuple(header[n] for n in one.values), parts=parts)
        for measure, pattern in _patterns(self._mapping.columns).items():
            names = {n: m[1] for n in self._free if (m := pattern.fullmatch(header[n]))}
            if not names:
                raise self._table.error(f"--columns: no {measure} fits any of {self._listing()}")
            self._free = {n: name for n, name in self._free.items() if n not in names}
            unit = self._mapping.unit
            unit = unit if unit and UNITS[unit][0] is measure else None
            found.append(
                Columns("wide", time, ids, (*names,), measure, unit, names=(*names.values(),))
            )
        lead, *rest = sorted(found, key=lambda one: one.measure is not self._measure)
        of = {one.measure: dict(zip(one.names, one.values, strict=True)) for one in found}
        speeds = [name for name in of.get(Measure.SPEED, ()) if column_name(name) not in TOTALS]
        counts = of.get(Measure.COUNT, {})
        vehicles = tuple(counts[name] for name in speeds) if {*speeds} <= {*counts} else ()
        return replace(lead, others=tuple(rest), parts=parts, vehicles=vehicles)

    def _parts(self) -> tuple[int, ...]:
        names = _split(self._mapping.sum_over or self._table.parts)
        return tuple(n for name in names for n in self._find(name, ()))

    def _time(self) -> tuple[int, ...]:
        given = self._mapping.time_column
        if not given:
            return self._find(None, _NAMES["date"]) + self._find(None, _NAMES["time"])
        parts = [given] if column_name(given) in self._table.names else given.split("+", 1)
        return tuple(n for part in parts for n in self._find(part, ()))

    def _ids(self, *, any_name: bool) -> tuple[int, ...]:
        mapping = self._mapping
        if mapping.detector_column:
            return self._find(mapping.detector_column, ())
        spare = {n: name for n, name in self._free.items() if name not in _VALUES}
        if not mapping.intersection_column and not mapping.approach_column:
            if len(spare) == 1 and (any_name or next(iter(spare.values())).startswith("detector")):
                return tuple(spare)
            named = {*_NAMES["intersection"], *_NAMES["approach"]} & {*spare.values()}
            if mapping.id_pattern and not named:
                return ()
        intersection = self._need("intersection", mapping.intersection_column)
        return intersection + self._need("approach", mapping.approach_column)

    def _value_names(self) -> list[list[str]]:
        """The names that each measure has in this table; the site's own measure first."""
        measures = sorted(self._named, key=lambda measure: measure is not self._measure)
        return [[name for name in _VALUES if _VALUES[name][0] is measure] for measure in measures]

    def _find(self, given: str | None, known: Sequence[str]) -> tuple[int, ...]:
        for name in [column_name(given)] if given else known:
            found = [n for n, other in self._free.items() if other == name]
            if len(found) > 1:
                raise self._table.error(f'two columns are named "{name}"; remove or rename one')
            if found and (given or name not in self._reserved):
                del self._free[found[0]]
                return tuple(found)
        if given:
            raise self._table.error(f'there is no column "{given}"; choose from {self._listing()}')
        return ()

    def _need(
        self, role: str, given: str | None, known: Sequence[str] | None = None
    ) -> tuple[int, ...]:
        found = self._find(given, _NAMES[role] if known is None else known)
        if found:
            self._found[role] = self._table.header[found[0]]
        else:
            self._lacking.append(role)
        return found

    def _finish(
        self,
        layout: Layout,
        time: tuple[int, ...],
        ids: tuple[int, ...],
        values: tuple[int, ...],
        starts_s: tuple[int, ...] = (),
    ) -> Columns:
        name = self._table.names[values[0]] if layout == "long" and values else ""
        named, unit = _VALUES.get(name, (None, None))
        given = self._mapping.unit
        # Of several measures, --unit is about the one that it is a unit of.
        elsewhere = given and UNITS[given][0] in {self._measure, *self._named} - {named}
        unit = unit or (None if named and elsewhere and not self._mapping.value_column else given)
        of_unit = UNITS[unit][0] if unit else None
        measure = (self._measure if self._mapping.value_column else None) or named
        measure = measure or self._measure or of_unit
        if measure is None:
            self._lacking.append("measure")
        self._refuse_if_lacking()
        if measure is None or not values:
            raise self._table.error(f"no column holds values, of {self._listing()}; check --layout")
        if of_unit not in (None, measure):
            raise self._table.error(f"{unit} is no unit of {measure}; check --unit and --measure")
        return Columns(layout, time, ids, values, measure, unit, starts_s)

    def _refuse_if_lacking(self) -> None:
        if self._lacking:
            free = [self._table.header[n] for n in self._free]
            lacking, advice = missing_options(self._lacking, free, self._found)
            raise self._table.error(
                f"cannot tell the {lacking} from the columns {self._listing()}; {advice}"
            )

    def _listing(self) -> str:
        cells = [f'"{cell[:40]}"' for cell in self._table.header if cell]
        return ", ".join(cells[:12]) + (", ..." if len(cells) > 12 else "") or "(none)"


def _patterns(text: str) -> dict[Measure, re.Pattern[str]]:
    patterns = {}
    for part in text.split(","):
        measure, _, pattern = map(str.strip, part.partition("="))
        if measure not in tuple(Measure) or pattern.count("{approach}") != 1:
            raise InputError(
                f'--columns: "{part}" needs a measure and {{approach}} once; '
                "write it like 'count={approach}Z,occupancy={approach}B'"
            )
        parts = (".*?".join(map(re.escape, p.split("*"))) for p in pattern.split("{approach}"))
        patterns[Measure(measure)] = re.compile("(.+?)".join(parts), re.I)
    return patterns

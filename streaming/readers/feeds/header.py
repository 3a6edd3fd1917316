"""What each column of a table holds, by its name or by the mapping."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ....models.measures import PLAN, Measure
from ...site import DAY_S
from ..files import column_name
from ..mapping import UNITS, FeedMapping, Layout, Unit
from ..tables import Table

FEWEST_CLOCKS = 4  # fewer times of day in a row are a title's
SLOTS_IN_A_DAY = (24, 48, 72, 96, 144, 288, 480, 720, 1440)

_CLOCK = re.compile(
    r"(\d{1,2}):([0-5]\d)(?::00)? ?(?:([ap])m)?(?: ?[-–] ?\d{1,2}:\d\d(?::00)? ?(?:[ap]m)?)?", re.I
)
_NUMBERED = re.compile(r"(\D*)(\d{1,4})")


def clock_slots(header: Sequence[str]) -> dict[int, int]:
    """The second of the day at which each column starts, for names such as 7:15."""
    slots = {}
    for position, cell in enumerate(header):
        if ":" in cell and (match := _CLOCK.fullmatch(cell)):
            hour = int(match[1])
            if match[3]:
                hour = hour % 12 + 12 * (match[3].lower() == "p")
            slots[position] = 3600 * hour + 60 * int(match[2])
    starts = list(slots.values())
    if len(slots) < FEWEST_CLOCKS:
        return {}
    if starts[-1] in (0, DAY_S) and starts[0] == starts[1] - starts[0]:  # named by their ends
        return dict(zip(slots, [0, *starts], strict=False))
    return slots


def numbered_slots(header: Sequence[str]) -> dict[int, int]:
    """The same for columns that count through the day, such as V00 to V95."""
    if len(header) < SLOTS_IN_A_DAY[0]:
        return {}
    series: dict[str, dict[int, int]] = defaultdict(dict)
    for position, cell in enumerate(header):
        if match := _NUMBERED.fullmatch(cell):
            series[match[1]][position] = int(match[2])
    for numbers in series.values():
        count, first = len(numbers), min(numbers.values())
        whole = sorted(numbers.values()) == list(range(first, first + count))
        if count in SLOTS_IN_A_DAY and first <= 1 and whole:
            return {position: (n - first) * DAY_S // count for position, n in numbers.items()}
    return {}


# The names that need no option, the likeliest first.
_NAMES = {
    "time": ("time", "timestamp", "time_stamp", "datetime", "date_time"),
    "date": ("date",),
    "intersection": ("intersection", "intersection_id", "deviceid", "device_id", "signalid"),
    "approach": ("approach", "approach_id", "detector", "detector_id"),
    "event": ("eventid", "event_id", "eventcode", "event_code"),
    "parameter": ("parameter", "eventparam", "event_param", "event_parameter"),
}
_VALUES: dict[str, tuple[Measure, Unit | None]] = {
    **{measure.value: (measure, None) for measure in Measure},
    "queue_ft": (Measure.QUEUE_M, "ft"),
    "volume": (Measure.COUNT, None),
    "occupancy_fraction": (Measure.OCCUPANCY, "fraction"),
    "speed_mph": (Measure.SPEED, "mph"),
    "speed_kmh": (Measure.SPEED, "km/h"),
    "speed_km_h": (Measure.SPEED, "km/h"),
}
# Too loose to act on, but good enough to suggest.
_HINTS = {
    "time": "time|date|zeit|start|begin",
    "intersection": "inters|junction|site|signal|node|device|station|controller|scats",
    "approach": "approach|lane|direction|loop|sensor|detector|channel|arm|leg",
    "value": "value|total|queue|length|flow|count|volume|occ|speed",
}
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
    """A long table's other measures."""
    plan: tuple[int, ...] = ()

    @property
    def wanted(self) -> list[int]:
        """All that are read, in the order of a chunk's columns."""
        values = (n for columns in (self, *self.others) for n in columns.values)
        return [*self.time, *self.ids, *values, *self.plan]

    def describe(self, table: Table) -> str:
        def named(positions: Sequence[int], otherwise: str = "") -> str:
            return " + ".join(f'"{table.header[n]}"' for n in positions) or otherwise

        ids = named(self.ids, "the header" if self.layout == "wide" else "the file's name")
        time = named(self.time, "the name" if self.layout == "daily" else "--date and --tick")
        values = named(self.values) if len(self.values) <= 2 else "each other column"
        if self.layout == "daily":
            ids = ids if self.time else "the first column"
            values = f"{len(self.values)} intervals a day"
        unit = f" in {self.unit}" if self.unit else ""
        more = "".join(
            f", {named([n])}" for n in self.wanted[len(self.time + self.ids + self.values) :]
        )
        return f"{self.layout} table: time from {time}, ids from {ids}, {values}{unit}{more}"


def is_sumo(header: Sequence[str]) -> bool:
    return any(name in header for name in _SUMO_TIMES)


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
        mapping = FeedMapping()  # remembered for other files
    return _Search(table, mapping, measure).columns()


def _given(mapping: FeedMapping) -> list[str]:
    ids = mapping.intersection_column, mapping.approach_column, mapping.detector_column
    return [name for name in (mapping.time_column, *ids, mapping.value_column) if name]


class _Search:
    def __init__(self, table: Table, mapping: FeedMapping, measure: Measure | None) -> None:
        self._table, self._mapping, self._measure = table, mapping, measure
        self._free = {n: name for n, name in enumerate(table.names) if table.header[n]}
        named = {_VALUES[name][0] for name in table.names if name in _VALUES}
        self._named = [measure for measure in Measure if measure in named]
        self._lacking: list[str] = []
        self._reserved = set(map(column_name, _given(mapping)))

    def columns(self) -> Columns:
        mapping, header = self._mapping, self._table.header
        time = self._time()
        dated = not time or self._table.names[time[-1]] not in _NAMES["time"]
        slots = clock_slots(header) or (numbered_slots(header) if dated or mapping.layout else {})
        events = all(
            set(_NAMES[role]) & set(self._free.values()) for role in ("event", "parameter")
        )
        layout = mapping.layout or ("daily" if slots else "events" if events else "long")
        if layout == "wide":
            return self._finish(layout, time, (), tuple(self._free))
        if layout == "daily":
            if not slots:
                raise self._table.error("no columns divide the day; name them like 0:00, 0:15, ...")
            self._free = {n: name for n, name in self._free.items() if n not in slots}
            ids = self._ids(any_name=True)
            return self._finish(layout, time[:1], ids, tuple(slots), tuple(slots.values()))
        if not time:
            self._lacking.append("time")
        if layout == "events":
            signal = self._need("intersection", mapping.intersection_column)
            code = self._need("value", mapping.value_column, _NAMES["event"])
            channel = self._need("approach", mapping.approach_column, _NAMES["parameter"])
            self._refuse_if_lacking()
            return Columns(layout, time, signal + channel, code, Measure.OCCUPANCY)
        first, *more = self._value_names() or [[]]
        value = self._need("value", mapping.value_column, first)
        others = [] if mapping.value_column else [self._find(None, names) for names in more]
        plan = self._find(None, (PLAN,))
        ids = self._ids(any_name=False)
        lead, *rest = (self._finish(layout, time, ids, v) for v in (value, *filter(None, others)))
        return replace(lead, others=tuple(rest), plan=plan)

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
            if not spare and mapping.id_pattern:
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
        if not found:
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
        if not self._lacking:
            return
        roles = [role for role in _HINTS if role in self._lacking]
        no_ids, options, others = {"intersection", "approach"} <= set(roles), [], []
        if no_ids and len(self._free) <= ("value" in roles):
            roles = [role for role in roles if role not in ("intersection", "approach")]
            options.append("--id-pattern '{intersection}'")
            others.append(" (the pattern takes the detector from the file's name)")
        elif "intersection" in roles or "approach" in roles:
            others.append("; or, if one column names the detector, --detector-column NAME")
        if no_ids and "value" in roles and len(self._free) > 1:
            others.append("; or, if each detector has a column, --layout wide")
        options[:0] = [f"--{role}-column {self._suggest(role)}" for role in roles]
        if "measure" in self._lacking:
            options.append(f"--measure {'|'.join(Measure)}")
        *most, last = [role for role in (*_HINTS, "measure") if role in self._lacking]
        unknown = f"{', '.join(most)} or {last}" if most else last
        raise self._table.error(
            f"cannot tell the {unknown} from the columns {self._listing()}; "
            f"add {' '.join(options)}{''.join(others)}"
        )

    def _suggest(self, role: str) -> str:
        for position, name in self._free.items():
            if re.search(_HINTS[role], name):
                del self._free[position]
                return shlex.quote(self._table.header[position])
        return "NAME"

    def _listing(self) -> str:
        cells = [f'"{cell[:40]}"' for cell in self._table.header if cell]
        return ", ".join(cells[:12]) + (", ..." if len(cells) > 12 else "") or "(none)"

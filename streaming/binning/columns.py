"""Readings inside the binner, where senders and columns are numbers."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from ...models.arrays import Ints, Mask
from ...models.measures import BESIDE, PLAN, RULES, Measure, measure_of
from ..former_ids import Renames
from ..limits import MAX_SITE_APPROACHES
from ..ticks import Approach, Column
from .batch import Batch
from .measurements import Measurements, run_bounds

Records = NDArray[np.void]

READING = np.dtype(
    [
        ("time_ms", "<i8"),
        ("arrival", "<f8"),  # epoch seconds
        ("offset", "<i8"),
        ("partition", "<i4"),
        ("sender", "<i4"),  # its intersection
        ("size", "<i2"),
        ("measures", "u1"),  # a bit for each that it has a field for
        ("counted", "?"),  # as rejected already, though its sound approaches are kept
    ]
)
SAMPLE = np.dtype([("time_ms", "<i8"), ("column", "<i4"), ("value", "<f4")])
"""One value of a reading."""


def join_records(parts: Sequence[Records]) -> Records:
    """`np.concatenate` would copy them field by field, which is several times slower."""
    return np.frombuffer(bytearray().join([part.tobytes() for part in parts]), parts[0].dtype)


def distinct(numbers: NDArray[np.integer]) -> NDArray[np.integer]:
    """`np.unique` would hash them, which is several times slower than sorting."""
    numbers = np.sort(numbers)
    return numbers[run_bounds(numbers)[:-1]]


def grown(table: NDArray[Any], size: int, blank: object) -> NDArray[Any]:
    """With blank rows for newcomers."""
    if len(table) >= size:
        return table
    return join_records([table, np.full(size - len(table), np.array(blank, table.dtype))])


def sample_rows(
    samples: Records, places: NDArray[np.integer], of: tuple[Approach, ...]
) -> Measurements:
    """In time order and without repeats. `places` gives each column's place in `of`."""
    rows = Measurements.of(samples["time_ms"], places[samples["column"]], samples["value"], of)
    return rows.in_time_order().without_repeats()


@dataclass(frozen=True)
class Readings:
    """In order of arrival."""

    records: Records = field(default_factory=lambda: np.zeros(0, READING))
    samples: Records = field(default_factory=lambda: np.zeros(0, SAMPLE))
    """Each reading's in turn."""

    def __len__(self) -> int:
        return len(self.records)

    def __add__(self, later: "Readings") -> "Readings":
        if not len(self) or not len(later):
            return self if len(self) else later
        return Readings(
            join_records([self.records, later.records]), join_records([self.samples, later.samples])
        )

    @property
    def times_ms(self) -> Ints:
        return self.records["time_ms"]

    @property
    def uncounted(self) -> int:
        return len(self) - int(np.count_nonzero(self.records["counted"]))

    @cached_property
    def owners(self) -> Ints:
        """The reading that each sample belongs to."""
        return np.repeat(np.arange(len(self)), self.records["size"])

    def where(self, keep: Mask) -> "Readings":
        if keep.all():
            return self
        if not keep.any():
            return Readings()
        return Readings(self.records.compress(keep), self.samples.compress(keep[self.owners]))


MEASURES = tuple(RULES)  # their order is stored, as bits
NO_ROOM = -1  # in place of a sender and its columns, once the site is full
MAX_SHAPES = 1_000_000  # remembered at once: ten for each of 100,000 intersections
# A known shape is its sender n as the number _HEAD − n, its measures, and then its columns. So the
# shapes of a batch are joined in one call, and the numbers below NO_ROOM show where each starts.
_HEAD = 2 * NO_ROOM - 1
_EMPTY = 1 << len(MEASURES)


def bit_of(measure: str) -> int:
    return 1 << MEASURES.index(measure)


class Refusal(NamedTuple):
    """A valid reading that was rejected for its time or a value, written out again."""

    partition: int
    offset: int
    reason: str
    intersection: str
    time: str
    text: bytes


class ColumnIndex:
    """Numbers senders and columns. A reading that comes by a `former` id gets the present one.

    A sender is a column too, with no name or measure. A reading with no approach stands in it.
    """

    def __init__(
        self, columns: Iterable[Column], site_measure: Measure, former: Renames | None = None
    ) -> None:
        self._former = former or Renames()
        self.columns: list[Column] = []
        self.senders: list[str] = []
        self._site_measure = site_measure
        self._numbers: dict[Column, int] = {}
        self._sender_numbers: dict[str, int] = {}
        self._approaches: dict[str, list[Approach]] = {measure: [] for measure in MEASURES}
        self._tuples: dict[str, tuple[Approach, ...]] = {}
        self._facts, self._table = array("i"), np.zeros((3, 0), np.int32)
        self._shapes: dict[bytes, bytes] = {}
        self.add(columns)

    def add(self, columns: Iterable[Column]) -> None:
        for column in columns:
            if column not in self._numbers:
                self._add(column)

    def follow(self, site_measure: Measure) -> None:
        """It decides what a lone `queues` carries."""
        self._site_measure, self._shapes = site_measure, {}

    @property
    def sender(self) -> NDArray[np.int32]:
        """Of each column."""
        return self._fact(0)

    @property
    def measure(self) -> NDArray[np.int32]:
        """Of each column, as its place in MEASURES."""
        return self._fact(1)

    @property
    def place(self) -> NDArray[np.int32]:
        """Of each column, among the approaches of its measure."""
        return self._fact(2)

    def of(self, measure: str) -> NDArray[np.bool_]:
        """Whether each column is of this measure."""
        return np.equal(self.measure, MEASURES.index(measure))

    def approaches(self, measure: str) -> tuple[Approach, ...]:
        """The same object for as long as none is added."""
        if len(self._tuples.get(measure, ())) != len(self._approaches[measure]):
            self._tuples[measure] = tuple(self._approaches[measure])
        return self._tuples.get(measure, ())

    def number(self, batch: Batch, arrival: float, partitions: NDArray[np.integer]) -> Readings:
        known = self._shapes.get
        shapes = [known(shape) or self._learn(shape) for shape in batch.shapes]
        numbers = np.frombuffer(b"".join(shapes), "<i4")
        heads = np.flatnonzero(numbers < NO_ROOM)
        records = np.zeros(len(shapes), READING)
        samples = np.zeros(len(numbers) - 2 * len(heads), SAMPLE)
        records["time_ms"], records["arrival"] = batch.times_ms, arrival
        records["offset"], records["partition"] = batch.offsets, partitions
        records["sender"], records["measures"] = _HEAD - numbers[heads], numbers[heads + 1]
        records["size"] = sizes = np.diff(heads, append=len(numbers)) - 2
        samples["time_ms"], samples["value"] = batch.times_ms.repeat(sizes), np.nan
        samples["column"] = np.delete(numbers, np.concatenate((heads, heads + 1)))
        valued = (records["measures"] & _EMPTY == 0).repeat(sizes)
        samples["value"][slice(None) if valued.all() else valued] = batch.values
        return Readings(records, samples)

    def refusals(self, readings: Readings, reasons: Iterable[str]) -> Iterator[Refusal]:
        ends = readings.records["size"].cumsum(dtype=np.int64)
        for record, end, reason in zip(readings.records, ends, reasons, strict=False):
            where = int(record["partition"]), int(record["offset"])
            stamp = np.datetime64(int(record["time_ms"]), "ms")  # its year may be 0, or 10000
            time = f"{str(stamp).removesuffix('.000')}+00:00"
            if record["sender"] == NO_ROOM:
                yield Refusal(*where, reason, "", time, b"")
                continue
            sender = self.senders[record["sender"]]
            reading: dict[str, Any] = {"time": time, "intersection": sender}
            for _, number, value in readings.samples[end - record["size"] : end]:
                _, name, measure = self.columns[number]
                if measure == PLAN:
                    reading[PLAN] = name
                elif measure:  # 42.3, not 42.29999923706055
                    reading.setdefault(RULES[measure].field, {})[name] = float(str(value))
            yield Refusal(*where, reason, sender, time, to_json(reading, inf_nan_mode="null"))

    def _add(self, column: Column) -> None:
        intersection, name, measure = column
        if not measure:
            sender = self._sender_numbers[intersection] = len(self.senders)
            self._facts.extend((sender, -1, -1))
            self.senders.append(intersection)
        else:
            if intersection not in self._sender_numbers:
                self._add(Column(intersection, "", ""))
            sender, own = self._sender_numbers[intersection], self._approaches[measure]
            self._facts.extend((sender, MEASURES.index(measure), len(own)))
            own.append(Approach(intersection, name))
        self._numbers[column] = len(self.columns)
        self.columns.append(column)

    def _fact(self, which: int) -> NDArray[np.int32]:
        if self._table.shape[1] != len(self.columns):
            self._table = np.array(self._facts, np.int32).reshape(-1, 3).T.copy()
        fact: NDArray[np.int32] = self._table[which]
        return fact

    def _learn(self, shape: bytes) -> bytes:
        intersection, *rest = from_json(shape)
        fields = rest[0] if rest and isinstance(rest[0], dict) else {"queues": rest}
        alone = len(fields.keys() - BESIDE) == 1
        measure = partial(measure_of, site_measure=self._site_measure, alone=alone)
        by_measure = {f if f in BESIDE else str(measure(f)): names for f, names in fields.items()}
        columns = [
            Column(*self._former.approach(Approach(intersection, name), m), m)
            for m, names in by_measure.items()
            for name in names
        ]
        sender = Column(intersection := self._former.intersection(intersection), "", "")
        new = [column.measure for column in (sender, *columns) if column not in self._numbers]
        if new and any(
            len(self._approaches.get(measure, self.senders)) + new.count(measure)
            > MAX_SITE_APPROACHES
            for measure in set(new)
        ):
            return _shape(NO_ROOM, 0, [NO_ROOM] * len(columns))
        self.add([sender, *columns] if new else ())
        if len(self._shapes) >= MAX_SHAPES:
            self._shapes.clear()
        numbers = [self._numbers[column] for column in columns or [sender]]
        measures = sum(map(bit_of, by_measure)) | _EMPTY * (not columns)
        self._shapes[shape] = _shape(self._sender_numbers[intersection], measures, numbers)
        return self._shapes[shape]


def _shape(sender: int, measures: int, columns: list[int]) -> bytes:
    return np.array([_HEAD - sender, measures, *columns], "<i4").tobytes()

"""SUMO's queue and detector output, as XML, CSV or Parquet."""

import datetime as dt
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ....models.arrays import Floats, Ints
from ....models.measures import Measure
from ...binning.measurements import Measurements
from ...errors import InputError
from ...limits import MAX_ID_CHARS, TIME_RANGE_MS
from ...network import Network
from ...site import Site
from ...ticks import Approach
from ..files import column_name, open_bytes
from ..mapping import FeedMapping
from ..tables import Chunk, Table
from ..tables.sumo_xml import elements, xml_table
from ..tables.table import CHUNK_CELLS, take_lines
from .cells import Coded, DetectorNames, as_text
from .parse import Context, Parsed
from .spillback import Spillback
from .times import Clock

# By the column that names the place: what it is, and the columns that give each measure.
_OUTPUTS = {
    "lane_id": ("queues by lane", {Measure.QUEUE_M: ["lane_queueing_length"]}),
    "edge_id": (
        "aggregated queues",
        {
            Measure.QUEUE_M: ["edge_maxqueuelengthinmeters"],
            Measure.QUEUE_VEH: ["edge_maxqueuelengthinvehicles"],
        },
    ),
    "interval_id": (
        "detectors",
        {
            Measure.QUEUE_M: ["interval_meanmaxjamlengthinmeters"],
            Measure.QUEUE_VEH: ["interval_meanmaxjamlengthinvehicles"],
            Measure.COUNT: ["interval_nvehcontrib", "interval_nvehentered"],
            Measure.OCCUPANCY: ["interval_meanoccupancy", "interval_occupancy"],
            Measure.SPEED: ["interval_meanspeed", "interval_speed"],
        },
    ),
}


@dataclass(frozen=True)
class SumoColumns:
    time: int
    place: int
    value: int
    measure: Measure
    segment: int | None = None
    """Which part of its edge a queue is on, with --mesosim."""
    metres: int | None = None
    """Beside a queue in vehicles, which does not show whether its edge is full."""

    @classmethod
    def of(cls, table: Table, context: Context) -> "SumoColumns":
        names = table.names
        place = next((name for name in _OUTPUTS if name in names), None)
        offered = {
            measure: name
            for measure, known in (_OUTPUTS[place][1].items() if place else ())
            for name in known[::-1]
            if name in names
        }
        if not place or not offered:
            raise table.error("this output of SUMO has no queues; run it with --queue-output")
        measure = context.measure or next(iter(offered))
        if measure not in offered:
            raise table.error(f"it holds no {measure}; choose --measure {' or '.join(offered)}")
        chosen = f"{place[:-3]}_{column_name(context.mapping.value_column or '')}"
        value = chosen if chosen in names else offered[measure]
        time = "data_timestep" if "data_timestep" in names else "interval_begin"
        in_metres = value.replace("invehicles", "inmeters") if place == "edge_id" else value
        segment = names.index("lane_segment") if "lane_segment" in names else None
        metres = names.index(in_metres) if in_metres != value and in_metres in names else None
        at = names.index
        return cls(at(time), at(place), at(value), measure, segment, metres)

    @property
    def wanted(self) -> list[int]:
        """No output has both of the last two."""
        columns = self.time, self.place, self.value, self.segment, self.metres
        return [column for column in columns if column is not None]

    def describe(self, table: Table) -> str:
        return f'SUMO {_OUTPUTS[table.names[self.place]][0]}: "{table.header[self.value]}"'


def read_detector_lanes(path: Path) -> dict[str, str]:
    """The lane of each detector in one of SUMO's additional files. Of several, the last."""
    with open_bytes(path) as file:
        lanes = {
            attributes["id"]: lane.split()[-1]
            for block in elements(path, file)
            for _, attributes, _ in block
            if (lane := attributes.get("lane", attributes.get("lanes", "")).strip())
            and {"id", "file"} <= attributes.keys()
        }
    if not lanes:
        raise InputError(f"{path}: it defines no detector; give the .add.xml that SUMO ran with")
    return lanes


DEFAULT_DATE = dt.date(2000, 1, 3)  # a Monday, and plainly not a measured day
LONGEST_LULL_MS = 3_600_000  # without any queue, which --queue-output.skip-empty leaves unwritten
WATCHED = 0.75  # of a lane: but for queueing_length, SUMO overlooks vehicles in the first quarter
_UNITS_S = (1, 60, 3600, 86_400)  # of a readable time, day:hour:minute:second, from the right


def read_sumo(table: Table, columns: SumoColumns, context: Context) -> Iterator[Parsed]:
    steps = _Steps(table, columns, context)
    for chunk in _whole_steps(table.chunks(columns.wanted, ())):
        yield from steps.read(chunk)


def stream_queues(
    name: Path, output: io.BufferedReader, network: Network, *, date: dt.date, timezone: str
) -> Iterator[Measurements]:
    """The queue output of a SUMO that is still running. Errors are put down to `name`."""
    context = Context(
        site=Site(timezone=timezone),
        measure=Measure.QUEUE_M,
        mapping=FeedMapping(),
        network=network,
        date=date,
        clock=Clock(timezone, None, "dmy"),
        names=DetectorNames(None),
    )
    table = xml_table(name, output, live=True)
    return (batch.rows for batch in read_sumo(table, SumoColumns.of(table, context), context))


def _whole_steps(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Chunks of text that no step straddles, since an approach needs all its lanes."""
    rest = None
    for chunk in chunks:
        lines = take_lines(chunk.lines, np.arange(len(chunk.lines)))
        cells = [as_text(column).fill_null("").str.strip_chars() for column in chunk.columns]
        if rest:
            cells = [pl.concat(pair) for pair in zip(rest.columns, cells, strict=True)]
            lines = np.concatenate((rest.lines, lines))
        whole, time = Chunk(cells, lines), cells[0]
        data = ~(time.str.contains("^($|#|data_timestep|interval_begin)")).to_numpy()
        if not data.any():
            continue
        last = (time == time[int(np.flatnonzero(data)[-1])]).to_numpy()
        if last.sum() > CHUNK_CELLS:
            last = ~data
        rest = whole.take(np.flatnonzero(last & data))
        yield whole.take(np.flatnonzero(~last & data))
    if rest:
        yield rest


def _longest(shape: tuple[int, int], cells: Ints, values: Floats) -> Floats:
    """(step, link): the highest value in each flat cell. A lane that is left out has no queue."""
    longest = np.zeros(shape)
    np.maximum.at(longest.reshape(-1), cells, values)
    return longest


def _added_up(
    shape: tuple[int, int], cells: Ints, segments: Ints, values: Floats
) -> tuple[Floats, Floats]:
    """(step, link): the sum over a link's segments, each with its longest lane, and how many."""
    frame = pl.DataFrame({"cell": cells, "segment": segments, "value": values.clip(0, 1e30)})
    cell, _, longest = frame.group_by("cell", "segment", maintain_order=True).max()
    sums, counts = np.zeros(shape), np.zeros(shape)
    np.add.at(sums.reshape(-1), cell.to_numpy(), longest.to_numpy())
    np.add.at(counts.reshape(-1), cell.to_numpy(), 1.0)
    return sums, counts


class _Steps:
    def __init__(self, table: Table, columns: SumoColumns, context: Context) -> None:
        self._table, self._measure, self._context = table, columns.measure, context
        self._columns, self._kind = columns, table.names[columns.place]
        self._origin_ms = context.clock.midnight_ms(context.date or DEFAULT_DATE)
        self._last_ms: list[int] = []  # the two newest steps
        network = context.network
        self._approaches = network.approaches if network and network.lanes else ()
        self._approach_on = {approach.name: approach for approach in self._approaches}
        self._links = {
            (link if self._kind == "edge_id" else lane): link
            for lane, link in (network.lanes.items() if network else ())
        }
        if self._kind == "interval_id":
            return
        if not network or not self._links:
            raise table.error("SUMO's output names only lanes; pass its .net.xml with --network")
        if not self._approaches:
            raise table.error(
                "the network has no traffic lights for cars; pass one that has with --network"
            )
        roads = [network.road_behind(approach.name) for approach in self._approaches]
        if columns.measure is Measure.QUEUE_VEH and columns.metres is None:
            roads = [road[:1] for road in roads]
        whole = table.names[columns.value] == "lane_queueing_length"
        self._spillback = Spillback(roads, watched=1 if whole else WATCHED)

    def read(self, chunk: Chunk) -> Iterator[Parsed]:
        if not len(chunk.lines):
            return
        time, place = Coded.of(chunk.columns[0]), Coded.of(chunk.columns[1])
        times_ms = np.array([self._time_ms(chunk, time, code) for code in range(len(time.texts))])
        times_ms = times_ms[time.codes]
        values = self._numbers(chunk, 2, place)
        if self._kind == "interval_id":
            yield self._detectors(chunk, times_ms, place, values)
        else:
            yield from self._queues(chunk, times_ms, place, values)

    def _numbers(self, chunk: Chunk, column: int, place: Coded) -> Floats:
        numbers = chunk.columns[column].str.replace(",", ".").cast(pl.Float64, strict=False)
        values = numbers.round(2).to_numpy()  # Parquet is unrounded; the text forms are not
        if (bad := np.isfinite(values) != (place.texts != "").to_numpy()[place.codes]).any():
            row = int(bad.argmax())
            cause = "is not a number" if place[row] else "belongs to no id"
            raise self._error(chunk, row, f'"{chunk.columns[column][row][:80]}" {cause}')
        return values

    def _queues(
        self, chunk: Chunk, times_ms: Ints, place: Coded, values: Floats
    ) -> Iterator[Parsed]:
        """A row for every step and signalised approach, with the queue of its longest lanes."""
        for code, name in enumerate(place.texts):
            if name and name not in self._links and name[0] != ":":  # ":" is inside a junction
                raise InputError(
                    f'{self._table.place(chunk.lines[place.first_row(code)])}: "{name[:80]}" is '
                    "not in the network; pass the one that SUMO ran with --network"
                )
        index, width = self._spillback.columns, len(self._approaches)
        links = np.array([index.get(self._links.get(name, ""), -1) for name in place.texts])
        links = links[place.codes]
        metres = None if self._columns.metres is None else self._numbers(chunk, 3, place)
        segments = None
        if self._columns.segment is not None and (chunk.columns[3] != "").any():
            segments = Coded.of(chunk.columns[3]).codes.astype(np.int64)
        written_ms, firsts = np.unique(times_ms, return_index=True)
        for steps_ms in self._with_lulls(written_ms, max(1, CHUNK_CELLS // len(index))):
            rows = (links >= 0) & (times_ms >= steps_ms[0]) & (times_ms <= steps_ms[-1])
            shape = len(steps_ms), len(index)
            cells = np.searchsorted(steps_ms, times_ms[rows]) * len(index) + links[rows]
            if segments is not None:
                sums, counts = _added_up(shape, cells, segments[rows], values[rows])
                queues = self._spillback.queues(sums, segments=counts)
            elif metres is not None:
                vehicles = _longest(shape, cells, values[rows])
                lengths = _longest(shape, cells, metres[rows])
                queues = self._spillback.queues(lengths, vehicles=vehicles)
            else:
                queues = self._spillback.queues(_longest(shape, cells, values[rows]))
            flat = queues.clip(max=1e30).astype(np.float32).reshape(-1)
            bounds = np.arange(len(steps_ms) + 1) * width
            every = np.tile(np.arange(width, dtype=np.int32), len(steps_ms))
            lines = take_lines(chunk.lines, firsts[np.searchsorted(written_ms, steps_ms)])
            batch = Measurements(steps_ms, bounds, every, flat, self._approaches)
            yield Parsed(batch, np.repeat(lines, width))

    def _with_lulls(self, written_ms: Ints, size: int) -> Iterator[Ints]:
        """The steps, and those between them that were skipped for being empty, `size` at a time."""
        known = [time for time in self._last_ms if time < written_ms[0]]
        times = [*known, *written_ms.tolist()]
        self._last_ms = times[-2:]
        stride = max(1000, int(np.gcd.reduce(np.diff(times)))) if len(times) > 1 else 1000
        steps: list[int] = []
        for n in range(len(known), len(times)):
            if n and times[n] - times[n - 1] <= LONGEST_LULL_MS:
                steps += range(times[n - 1] + stride, times[n], stride)
            steps.append(times[n])
            while len(steps) >= size or (steps and n == len(times) - 1):
                yield np.array(steps[:size])
                del steps[:size]

    def _detectors(self, chunk: Chunk, times_ms: Ints, place: Coded, values: Floats) -> Parsed:
        """The detectors of one approach: the longest queue, all vehicles, or else the mean."""
        found = [self._detector(name) for name in place.texts]
        approaches = tuple(sorted(set(filter(None, found))))
        index = {approach: column for column, approach in enumerate(approaches)}
        columns = np.array([index[approach] if approach else -1 for approach in found])
        value = pl.col("value").filter(pl.col("value") >= 0)
        pooled = {Measure.COUNT: value.sum(), Measure.OCCUPANCY: value.mean()}
        pooled[Measure.SPEED] = 3.6 * value.mean()
        frame = pl.DataFrame(
            {"time": times_ms, "id": place.codes, "column": columns[place.codes], "value": values}
        )
        time, column, pool, line = (
            frame.with_columns(line=np.asarray(chunk.lines))
            .filter(pl.col("column") >= 0)
            .unique(["time", "id"], keep="first")
            .group_by("time", "column")
            .agg(pooled.get(self._measure, value.max()).clip(upper_bound=1e30), pl.min("line"))
            .sort("time", "column")
        )
        rows = Measurements.of(time.to_numpy(), column.to_numpy(), pool.to_numpy(), approaches)
        return Parsed(rows, line.to_numpy())

    def _detector(self, name: str) -> Approach | None:
        lanes = self._context.mapping.detector_lanes
        lane = (lanes or {}).get(name, name.removeprefix("e2det_"))
        if lanes and not self._links:
            raise self._table.error(
                "--detectors names only lanes; pass the .net.xml with --network"
            )
        if not 0 < len(name) <= MAX_ID_CHARS:
            return None
        if not lanes and lane not in self._links:
            return self._context.names.split([name])[0]
        if not (approach := self._approach_on.get(self._links.get(lane, ""))):
            self._context.names.leave_out(name)
        return approach

    def _time_ms(self, chunk: Chunk, time: Coded, code: int) -> int:
        text = time.texts[code]
        try:
            fields = map(float, reversed(text.replace(",", ".").split(":", len(_UNITS_S) - 1)))
            time_ms = self._origin_ms + round(1000 * sum(map(float.__mul__, fields, _UNITS_S)))
        except (OverflowError, ValueError):
            raise self._error(chunk, time.first_row(code), f'"{text[:80]}" is no time') from None
        if not TIME_RANGE_MS[0] <= time_ms < TIME_RANGE_MS[1]:
            cause = f"second {text[:80]} from --date is not between 1900 and 2200"
            raise self._error(chunk, time.first_row(code), cause)
        return time_ms

    def _error(self, chunk: Chunk, row: int, cause: str) -> InputError:
        place = self._table.place(chunk.lines[row])
        return InputError(f"{place}: {cause}; give the file as SUMO wrote it")

"""A signal controller's high-resolution log as a table, and the detector configuration for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ....models.controllers.channel import ADVANCE, OTHER, PRESENCE, STOP_BAR, Channel
from ....models.controllers.layout import movements
from ....models.controllers.words import FAULTS, OFF, ON, RESTORED, words
from ...binning.measurements import Measurements
from ...errors import InputError
from ...ids import folded
from ...limits import MAX_ID_CHARS
from ...ticks import Approach
from ..files import column_name, first_bytes
from ..mapping import UNITS
from ..small_table import SmallTable, check_names, read_table
from ..tables import Chunk, parquet_table
from .cells import Coded, TableCells, as_text
from .spool import Spool

if TYPE_CHECKING:
    from ....models.controllers.estimator import Estimator

_EXAMPLE = "deviceid,phase,parameter,function,distance_m,intersection,approach"
# By the first of these words that it has. UDOT says "Lane By Lane Count" for a stop-bar count.
_FUNCTIONS = {"advance": ADVANCE, "presence": PRESENCE, "stop": STOP_BAR, "lane": STOP_BAR}
FARTHEST_M = 1000  # an advance loop that is further out has its distance in another unit


def read_channels(path: Path, encoding: str | None) -> tuple[Channel, ...]:
    """In the atspm package's form, with distances and the centre's own names if it has them."""
    table = _configuration(path, encoding)
    devices = table.ids("deviceid")
    phases, numbers = _whole(table, "phase"), _whole(table, "parameter")
    distances_m = table.numbers("distance_m", 0, FARTHEST_M)
    if "distance_ft" in table.names:
        foot_m = UNITS["ft"][1]
        feet = table.numbers("distance_ft", 0, FARTHEST_M / foot_m)
        both = zip(distances_m, feet, strict=True)
        distances_m = (metres or (ft and foot_m * ft) for metres, ft in both)
    channels: dict[tuple[str, int, int, str], Channel] = {}
    owners: dict[tuple[str, str], str] = {}
    names = [_names(table, "intersection", devices), _names(table, "approach", [*map(str, phases)])]
    for line, *row in zip(table.rows, devices, numbers, phases, distances_m, *names, strict=True):
        device, number, phase, distance_m, intersection, approach = row
        said = column_name(table.rows[line].get("function", ""))
        function = next((known for word, known in _FUNCTIONS.items() if word in said), OTHER)
        channel = Channel(device, number, phase, function, distance_m, intersection, approach)
        if channels.setdefault((device, number, phase, function), channel) != channel:
            raise InputError(f"{path}, line {line}: channel {number} is given twice; keep one row")
        if owners.setdefault(channel.place, channel.device) != device:
            raise InputError(
                f'{path}, line {line}: two controllers have the approach "{approach}" of '
                f'"{intersection}"; give each its own name in a column "approach"'
            )
    return tuple(channels.values())


def _configuration(path: Path, encoding: str | None) -> SmallTable:
    required = tuple(_EXAMPLE.split(",")[:4])
    if not first_bytes(path).startswith(b"PAR1"):
        return read_table(path, required, example=_EXAMPLE, encoding=encoding)
    table, rows = parquet_table(path), dict[int, dict[str, str]]()
    check_names(str(path), table.names, required, _EXAMPLE)
    for chunk in table.chunks(range(len(table.names)), ()):
        cells = zip(*(as_text(column).fill_null("") for column in chunk.columns), strict=True)
        rows |= zip(
            chunk.lines, (dict(zip(table.names, row, strict=True)) for row in cells), strict=True
        )
    return SmallTable(path, ",", table.names, rows)


def _whole(table: SmallTable, column: str) -> list[int]:
    numbers = [*table.numbers(column, 0, 65535)]
    for line, number in zip(table.rows, numbers, strict=True):
        if (number is None and column != "phase") or (number or 0) % 1:
            raise InputError(f"{table.path}, line {line}: {column} must be a whole number")
    return [int(number or 0) for number in numbers]


def _names(table: SmallTable, column: str, otherwise: list[str]) -> list[str]:
    names = [row.get(column, "") for row in table.rows.values()]
    spellings: dict[str, str] = {}
    for line, name in zip(table.rows, names, strict=True):
        first = spellings.setdefault(folded(name).strip("."), name)
        if first != name:
            raise InputError(
                f'{table.path}, line {line}: "{name}" is "{first}" above; spell it alike'
            )
        if len(name) > MAX_ID_CHARS:
            raise InputError(f"{table.path}, line {line}: an id may have {MAX_ID_CHARS} characters")
    return (
        table.ids(column) if all(names) else [a or b for a, b in zip(names, otherwise, strict=True)]
    )


def event_cells(time: Coded, device: Coded, chunk: Chunk) -> TableCells:
    """The value of an event is its word, which single precision holds exactly."""
    numbers = (
        c if c.dtype.is_numeric() else as_text(c).str.strip_chars(' \t"')
        for c in chunk.columns[-2:]
    )
    parameters, codes = (c.cast(pl.Float64, strict=False).fill_null(-1).to_numpy() for c in numbers)
    ids = device, Coded.constant("log", len(codes))
    return TableCells(
        time, ids, words(parameters, codes).astype(np.float32), chunk.lines, chunk.broken
    )


@dataclass
class LogReport:
    """What a log lacks, and what it tells of itself."""

    channels: Sequence[Channel]
    heard: set[tuple[str, int]] = field(default_factory=set)
    """The device and number of each channel that switched."""
    faults: list[tuple[str, int, int, int | None]] = field(default_factory=list)
    """The device, channel, start and end in epoch seconds of each that a controller reported."""

    def note(self, rows: Measurements) -> None:
        codes, channels = np.divmod(rows.values.astype(np.int64), 256)[::-1]
        devices = [approach.intersection for approach in rows.approaches]
        keys = (rows.columns.astype(np.int64) << 16 | channels)[(codes == ON) | (codes == OFF)]
        self.heard |= {(devices[key >> 16], key & 65535) for key in pl.Series(keys).unique()}
        open_ = {fault[:2]: n for n, fault in enumerate(self.faults) if fault[3] is None}
        told = np.flatnonzero((codes >= RESTORED) & (codes <= FAULTS[-1]))
        for row, time_ms in zip(told.tolist(), rows.row_times_ms[told].tolist(), strict=True):
            key, time = (devices[rows.columns[row]], int(channels[row])), time_ms // 1000
            if codes[row] != RESTORED and key not in open_:
                open_[key] = len(self.faults)
                self.faults.append((*key, time, None))
            elif codes[row] == RESTORED and key in open_:
                n = open_.pop(key)
                self.faults[n] = (*key, self.faults[n][2], time)

    @property
    def unmapped(self) -> list[str]:
        left_out = (
            self.heard - {channel.input for channel in self.channels} if self.channels else ()
        )
        return [f"channel {number} of {device}" for device, number in sorted(left_out)]

    def lacks(self) -> Iterator[str]:
        if not self.channels:
            yield "each channel stands alone; for approaches and queues, add --detectors CSV"
            return
        found = movements(self.channels)
        advance = [movement for movement in found if movement.advance]
        for count, what in (
            (len(found) - len(advance), "no advance loop, so no queue"),
            (
                sum(not m.distance_m for m in advance),
                "no queue until its advance loop has a distance_m and a phase",
            ),
            (
                sum(not m.of(PRESENCE) for m in found),
                "no presence loop to tell whether a green cleared",
            ),
        ):
            if count:
                yield f"{count:,} of {len(found):,} phases: {what}"
        if others := sum(channel.function == OTHER for channel in self.channels):
            yield f"channels that are not Advance, Presence or Stopbar Count: {others:,}"
        if silent := sorted({channel.input for channel in self.channels} - self.heard):
            device, number = silent[0]
            yield f"configured channels never heard: {len(silent):,}, such as {number} of {device}"


def estimated(
    events: Spool, estimator: "Estimator", report: LogReport
) -> Iterator[tuple[str, Measurements]]:
    """Each measure's readings, a bounded piece at a time."""
    numbers = estimator.number([approach.intersection for approach in events.approaches])
    last_ms = events.times()[0][-1]
    for rows in events.windows(1000 * estimator.tick_s):
        report.note(rows)
        last, rows = rows.times_ms[-1] == last_ms, rows.where(numbers[rows.columns] >= 0)
        log = numbers[rows.columns], rows.row_times_ms, rows.values.astype(np.int64)
        for measure, own in estimator.take(*log, last=last).estimates.items():
            approaches = tuple(Approach(*place) for place in own.approaches)
            yield measure, Measurements.of(own.times_ms, own.columns, own.values, approaches)

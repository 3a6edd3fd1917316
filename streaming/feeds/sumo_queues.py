"""SUMO's XML queue output."""

import datetime
from array import array
from pathlib import Path
from xml.parsers import expat
from zoneinfo import ZoneInfo

import numpy as np

from ...models.measures import Measure
from ..errors import InputError
from ..files import open_bytes
from ..limits import TIME_RANGE_MS
from ..network import Network
from ..rows import Rows
from .part import Part

DEFAULT_DATE = datetime.date(2000, 1, 3)  # a Monday, and plainly not a measured day
_UNITS_S = (1, 60, 3600, 86_400)  # of a readable time, day:hour:minute:second, from the right
_REMEDY = "give the file that SUMO writes with --queue-output"


def read_sumo_queues(
    path: Path, *, network: Network | None, date: datetime.date | None, timezone: str
) -> Part:
    """A row for every step and signalised approach, with the queue of its longest lane."""
    midnight = datetime.datetime.combine(date or DEFAULT_DATE, datetime.time(), ZoneInfo(timezone))
    steps = _Steps(path, network, round(midnight.timestamp() * 1000))
    steps.read()
    width = len(steps.approaches)
    rows = Rows(
        times_ms=np.array(steps.times_ms, np.int64),
        bounds=np.arange(len(steps.times_ms) + 1) * width,
        columns=np.tile(np.arange(width, dtype=np.int32), len(steps.times_ms)),
        values=np.frombuffer(steps.queues_m, np.float32),
        approaches=steps.approaches,
    )
    lines = steps.lines
    return Part(path, Measure.QUEUE_M, rows, lambda row: lines[row // width])


class _Steps:
    """Collects the steps as the parser streams past them."""

    def __init__(self, path: Path, network: Network | None, origin_ms: int) -> None:
        self.approaches = network.approaches if network else ()
        self.times_ms, self.lines, self.queues_m = array("q"), array("q"), array("f")
        self._path, self._origin_ms = path, origin_ms
        column_of = {approach.name: column for column, approach in enumerate(self.approaches)}
        lanes = network.lanes if network else {}
        self._column_of = {lane: column_of.get(link) for lane, link in lanes.items()}
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._root
        self._parser.EntityDeclHandler = self._entity

    def read(self) -> None:
        with open_bytes(self._path) as file:
            try:
                self._parser.ParseFile(file)
            except expat.ExpatError as error:
                cause = f"the XML is broken or cut short ({expat.ErrorString(error.code)})"
                raise self._error(f"{cause}; let SUMO finish, or copy the file again") from error
            except KeyError as error:
                raise self._error(f"the attribute {error} is missing; {_REMEDY}") from error
            except (IndexError, OverflowError, ValueError) as error:
                raise self._error(f"a time or lane is unreadable ({error}); {_REMEDY}") from error

    def _entity(self, *_: object) -> None:
        raise self._error(f"XML entities are not read; {_REMEDY}")

    def _root(self, tag: str, _: dict[str, str]) -> None:
        if tag != "queue-export":
            raise self._error(f"<{tag}> is not SUMO's queue output; {_REMEDY}")
        if not self._column_of:
            raise self._error("SUMO's output names only lanes; pass its .net.xml with --network")
        if not self.approaches:
            raise self._error("the network has no traffic lights; pass one that has with --network")
        self._parser.StartElementHandler = self._element

    def _element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "lane":
            self._lane(attributes["id"], float(attributes["queueing_length"]))
        elif tag == "data":
            self._step(attributes["timestep"])
        elif tag == "interval":
            raise self._error(
                "aggregated queues are not read; run SUMO without --queue-output.aggregation"
            )

    def _step(self, timestep: str) -> None:
        fields = reversed(timestep.split(":", len(_UNITS_S) - 1))
        second = sum(float(field) * unit for field, unit in zip(fields, _UNITS_S, strict=False))
        time_ms = self._origin_ms + round(second * 1000)
        if not TIME_RANGE_MS[0] <= time_ms < TIME_RANGE_MS[1]:
            raise self._error(f"step {timestep} is not between 1900 and 2200; check --date")
        self.times_ms.append(time_ms)
        self.lines.append(self._parser.CurrentLineNumber)
        # SUMO leaves out a lane that has no queue.
        self.queues_m.frombytes(bytes(self.queues_m.itemsize * len(self.approaches)))

    def _lane(self, lane: str, queue_m: float) -> None:
        column = self._column_of.get(lane)
        if column is not None:
            cell = column - len(self.approaches)
            self.queues_m[cell] = max(self.queues_m[cell], round(queue_m, 2))
        elif lane not in self._column_of and not lane.startswith(":"):  # ":" is inside a junction
            raise self._error(
                f'lane "{lane}" is not in the network; pass the one that SUMO ran with --network'
            )

    def _error(self, message: str) -> InputError:
        return InputError(f"{self._path}, line {self._parser.CurrentLineNumber}: {message}")

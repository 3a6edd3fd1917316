"""Stations joined by the trips between them, as in bicycle sharing."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ....models.arrays import Floats, Ints
from ....models.partition import Attribute
from ....models.partition.stations import station_attributes, trip_lengths
from ....models.time_zones import local_s
from ...calendar import check_timezone
from ...errors import InputError
from ...network import Link, Network, Node
from ..feeds.cells import Coded
from ..feeds.times import SKIPPED, Clock
from ..files import FLOAT_ID, decimal_mark, plain_numeral
from ..mapping import DateOrder
from ..small_table import check_ids_meet, check_names, read_table, score_by
from ..tables import Table, open_tables
from .csv import nodes_in

ENDS, TIMES = ("start_station_id", "end_station_id"), ("start_time", "end_time")
EXAMPLE = ",".join(ENDS + TIMES)
MIN_TRIPS = 200  # that join two stations: the paper's, for a year
MOST_TRIPS = 1e9  # in one row of totals


@dataclass(frozen=True)
class Stations:
    network: Network
    """Its nodes are in the order of their ids. A link's length is 1 / trips, and has no unit."""
    attributes: tuple[Attribute, ...]
    departures: tuple[Ints, Ints] | None
    """Each trip's node and epoch seconds; None if the file has only totals."""


def read_trips(
    path: Path,
    *,
    nodes: Path | None = None,
    min_trips: int = MIN_TRIPS,
    timezone: str = "UTC",
    date_order: DateOrder | None = None,
) -> Stations:
    """A row is one trip with its two times, or a total in a column `trips`."""
    check_timezone(timezone)
    table, frame = _read(path)
    ids = pl.concat([frame[end] for end in ENDS]).unique().sort()
    start, end = (
        frame[end].cast(pl.Enum(ids)).to_physical().to_numpy().astype(int) for end in ENDS
    )
    trips = _totals(table, frame) if "trips" in frame else np.ones(len(frame))
    times = departures = None
    if "trips" not in frame and all(time in frame for time in TIMES):
        left_s, came_s = _times_s(table, frame, Clock(timezone, date_order, "dmy"))
        times = local_s(left_s, timezone), local_s(came_s, timezone), came_s - left_s
        departures = start, left_s

    first, second, lengths = trip_lengths(start, end, trips, min_trips)
    if not len(first):
        raise InputError(f"{path}: no two stations share {min_trips} trips; lower --min-trips")
    names = ids.to_list()
    stations = {id_: Node(id_) for id_ in names}
    if nodes:
        listed = read_table(nodes, ("lat", "lon"), example="station_id,lat,lon,name")
        column = "id" if "id" in listed.names else "station_id"
        placed = {node.id: node for node in nodes_in(listed, column)}  # one that moved is twice
        check_ids_meet(nodes, placed, path, names)
        stations = {id_: placed.get(id_, node) for id_, node in stations.items()}
    links = (
        Link(f"{names[a]}-{names[b]}", names[a], names[b], length)
        for a, b, length in zip(first, second, lengths.tolist(), strict=True)
    )
    network = Network(tuple(stations.values()), tuple(links), geographic=nodes is not None)
    return Stations(network, station_attributes(start, end, trips, times), departures)


def _read(path: Path) -> tuple[Table, pl.DataFrame]:
    """The known columns as text, and each row's line. A trip that lacks an end is left out."""
    score = score_by(f"{EXAMPLE},trips")
    table, parts = None, []
    for table in open_tables(path, score=score, measure=None, encoding=None):
        check_names(table.place(table.header_line), table.names, ENDS, EXAMPLE)
        wanted = [name for name in (*ENDS, *TIMES, "trips") if name in table.names]
        for chunk in table.chunks(list(map(table.names.index, wanted)), ()):
            cells = (coded.texts.gather(coded.codes) for coded in map(Coded.of, chunk.columns))
            part = pl.DataFrame(dict(zip(wanted, cells, strict=True)))
            parts.append(
                part.with_columns(
                    pl.col(ENDS).str.replace(FLOAT_ID, "$1"), line=np.asarray(chunk.lines)
                ).filter(
                    *(pl.col(end) != "" for end in ENDS),
                    ~pl.col(ENDS[0]).str.contains(r"(?i)^\W*start\W?_?station"),  # a header again
                )
            )
    if table is None or not any(map(len, parts)):
        raise InputError(f"{path}: no trip follows the header; give rows of {EXAMPLE}")
    return table, pl.concat(parts)


def _totals(table: Table, frame: pl.DataFrame) -> Floats:
    distinct = frame.unique("trips", keep="first", maintain_order=True)
    texts, lines = distinct["trips"].to_list(), distinct["line"]
    mark = decimal_mark(
        texts,
        separator=table.separator,
        highest=MOST_TRIPS,
        whole=True,
        place=lambda at: table.place(lines[at]),
    )
    numbers = [float(plain_numeral(text or "0", mark) or "nan") for text in texts]
    for text, line, number in zip(texts, lines, numbers, strict=True):
        if not 0 <= number <= MOST_TRIPS:
            raise InputError(f'{table.place(line)}: trips is "{text}"; write a count')
    return frame["trips"].replace_strict(texts, numbers).to_numpy()


def _times_s(table: Table, frame: pl.DataFrame, clock: Clock) -> Ints:
    """(2, trip): the starts and the ends."""

    def place(at: int) -> str:
        return table.place(frame["line"][at % len(frame)])

    texts = pl.concat([frame[column] for column in TIMES])
    times_ms = clock.parse(texts, place)[0]
    clock.finish()
    if (times_ms <= SKIPPED).any():
        at = int((times_ms <= SKIPPED).argmax())
        raise InputError(
            f'{place(at)}: {TIMES[at // len(frame)]} "{texts[at]}" is not a time in '
            f"{clock.timezone}; write it like 2026-03-02 07:00"
        )
    return times_ms.reshape(2, -1) // 1000

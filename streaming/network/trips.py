"""Stations joined by the trips between them, as in bicycle sharing."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...models.arrays import Floats, Ints
from ...models.partition import Attribute
from ...models.partition.profiles import local_s
from ...models.partition.stations import station_attributes, trip_lengths
from ..errors import InputError
from ..feed_mapping import DateOrder
from ..feeds.times import SKIPPED, Clock, check_timezone
from ..files import Header, find_header, open_bytes
from ..numerals import decimal_mark, plain_numeral
from .graph import Link, Network, Node
from .links_csv import check_ids_meet, nodes_in
from .table import FLOAT_ID, read_table

ENDS, TIMES = ("start_station_id", "end_station_id"), ("start_time", "end_time")
MIN_TRIPS = 200  # that join two stations: the paper's, for a year
MOST_TRIPS = 1e9  # in one row of totals


@dataclass(frozen=True)
class Stations:
    network: Network
    """Its nodes are in the order of their ids. A link's length is 1 / trips, and has no unit."""
    attributes: tuple[Attribute, ...]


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
    header = find_header(path, ENDS, example=",".join(ENDS + TIMES))
    frame = _read(path, header)
    ids = pl.concat([frame[end] for end in ENDS]).unique().sort()
    start, end = (
        frame[end].cast(pl.Enum(ids)).to_physical().to_numpy().astype(int) for end in ENDS
    )
    trips = _totals(path, header, frame) if "trips" in frame else np.ones(len(frame))
    times = None
    if "trips" not in frame and all(time in frame for time in TIMES):
        left_s, came_s = _times_s(path, frame, Clock(timezone, date_order, "dmy"))
        times = local_s(left_s, timezone), local_s(came_s, timezone), came_s - left_s

    first, second, lengths = trip_lengths(start, end, trips, min_trips)
    if not len(first):
        raise InputError(f"{path}: no two stations share {min_trips} trips; lower --min-trips")
    names = ids.to_list()
    stations = {id_: Node(id_) for id_ in names}
    if nodes:
        table = read_table(nodes, ("lat", "lon"), example="station_id,lat,lon,name")
        column = "id" if "id" in table.names else "station_id"
        placed = {node.id: node for node in nodes_in(table, column)}  # one that moved has two rows
        check_ids_meet(nodes, placed, path, names)
        stations = {id_: placed.get(id_, node) for id_, node in stations.items()}
    links = (
        Link(f"{names[a]}-{names[b]}", names[a], names[b], length)
        for a, b, length in zip(first, second, lengths.tolist(), strict=True)
    )
    network = Network(tuple(stations.values()), tuple(links), geographic=nodes is not None)
    return Stations(network, station_attributes(start, end, trips, times))


def _read(path: Path, header: Header) -> pl.DataFrame:
    """The known columns as text, and each row's line. A trip that lacks an end is left out."""
    wanted = [name for name in (*ENDS, *TIMES, "trips") if name in header.names]
    with open_bytes(path) as file:
        data = file.read()
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            skip_lines=header.line,
            separator=header.separator,
            eol_char="\r" if header.line_end == "\r" else "\n",
            schema={f"column_{at}": pl.String for at in range(len(header.names))},
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: the table is unreadable ({cause}); save it again") from error
    cells = {
        n: pl.nth(header.names.index(n)).fill_null("").str.strip_chars(' \t\xa0"') for n in wanted
    }
    frame = frame.select(**cells).with_row_index("line", header.line + 1)
    frame = frame.with_columns(pl.col(ENDS).str.replace(FLOAT_ID, "$1"))
    repeated_header = pl.col(ENDS[0]).str.contains(r"(?i)^\W*start\W?_?station")
    frame = frame.filter(*(pl.col(end) != "" for end in ENDS), ~repeated_header)
    if frame.is_empty():
        raise InputError(f"{path}, line {header.line}: no trip follows the header; add rows")
    return frame


def _totals(path: Path, header: Header, frame: pl.DataFrame) -> Floats:
    distinct = frame.unique("trips", keep="first", maintain_order=True)
    texts, lines = distinct["trips"].to_list(), distinct["line"]
    mark = decimal_mark(
        texts,
        separator=header.separator,
        highest=MOST_TRIPS,
        whole=True,
        place=lambda at: f"{path}, line {lines[at]}",
    )
    numbers = [float(plain_numeral(text or "0", mark) or "nan") for text in texts]
    for text, line, number in zip(texts, lines, numbers, strict=True):
        if not 0 <= number <= MOST_TRIPS:
            raise InputError(f'{path}, line {line}: trips is "{text}"; write a count')
    return frame["trips"].replace_strict(texts, numbers).to_numpy()


def _times_s(path: Path, frame: pl.DataFrame, clock: Clock) -> Ints:
    """(2, trip): the starts and the ends."""

    def place(at: int) -> str:
        return f"{path}, line {frame['line'][at % len(frame)]}"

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

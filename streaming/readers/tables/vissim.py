"""Vissim's attribute files, such as the results of its queue counters."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ...errors import InputError
from ..files import numbered_lines, open_text
from .table import CHUNK_CELLS, SOLE_APPROACH, Chunk, Table, text_chunk

MAGIC = b"$VISION"
_NAMES = {"QLEN": "queue_m", "VEHS(ALL)": "count"}


def vissim_table(path: Path, encoding: str | None) -> Table:
    """Of its first simulation run. The rows of averages and deviations over runs are left out."""

    def rows() -> Iterator[tuple[int, list[str]]]:
        with open_text(path, encoding) as file:
            for number, line in islice(numbered_lines(path, file), 1, None):
                if line.strip() and not line.startswith("*"):
                    yield number, [cell.strip() for cell in line.split(";")]

    body = rows()
    line, cells = next(body, (1, [""]))
    names = [cells[0].partition(":")[2].upper(), *map(str.upper, cells[1:])]
    if names[:2] != ["SIMRUN", "TIMEINT"] or len(names) < 4:
        raise InputError(
            f"{path}, line {line}: this is no list of results; export one whose columns begin "
            "with SimRun, TimeInt and the queue counter or measurement"
        )

    def chunks(wanted: Sequence[int], _: Collection[int]) -> Iterator[Chunk]:
        run, own = None, []
        for number, cells in body:
            if cells[0].isdigit() and cells[0] == (run := run or cells[0]):
                start = cells[1].partition("-")[0]  # of an interval such as 0-60
                cells = [start, SOLE_APPROACH, *cells[2:], *[""] * len(names)]
                own.append(([cells[n] for n in wanted], number))
            if len(own) * len(wanted) >= CHUNK_CELLS // 4:
                yield text_chunk(*zip(*own, strict=True))
                own = []
        if own:
            yield text_chunk(*zip(*own, strict=True))

    header = ["time", "approach", "intersection", *(_NAMES.get(name, name) for name in names[3:])]
    return Table(
        path=path,
        format="Vissim (its first run)",
        header=tuple(header),
        chunks=chunks,
        header_line=line,
        simulated=True,
    )

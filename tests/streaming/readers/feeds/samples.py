"""Small feeds to read, and their ticks in a form that is easy to compare."""

from datetime import UTC, datetime

import numpy as np
import openpyxl

from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.site import Site

T0 = datetime(2026, 3, 16, 7, tzinfo=UTC).timestamp()
HEADER = "time,intersection,approach,queue_m"


def iso(second, spelling="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(T0 + second, UTC).strftime(spelling)


def cells_of(blocks, tick_s, origin=T0):
    """Every measured value, by seconds after the origin, intersection and approach."""
    numbers = [number for ticks in blocks for number in ticks.numbers]
    assert numbers == sorted(set(numbers))
    return {
        (int(ticks.numbers[row]) * tick_s - origin, *ticks.approaches[column]): round(
            float(ticks.values[row, column]), 3
        )
        for ticks in blocks
        for row, column in np.argwhere(~np.isnan(ticks.values))
    }


def cells(feed, origin=T0):
    if isinstance(origin, str):
        origin = datetime.fromisoformat(origin).timestamp()
    return cells_of([ticks for ticks, _ in feed.blocks()], feed.site.tick_s, origin)


def write(path, *lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def read(*paths, timezone="UTC", tick_s=None, **options):
    options.setdefault("needs_tick", False)
    return read_feed(paths, site=Site(timezone=timezone, tick_s=tick_s), **options)


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


# Two signals with two approaches each, one of which has two lanes, and a road that leads out.
NETWORK = Network(
    nodes=(Node("A", signalised=True), Node("B", signalised=True), Node("G")),
    links=(
        Link("a1", "G", "A"),
        Link("a2", "B", "A"),
        Link("b1", "G", "B"),
        Link("b2", "A", "B"),
        Link("out", "A", "G"),
    ),
    lanes={lane: lane[:-2] for lane in ("a1_0", "a1_1", "a2_0", "b1_0", "b2_0", "out_0")},
)

"""Make the town's recording again. Needs the `sumo` extra."""

import datetime as dt
import gzip
import tempfile
import xml.etree.ElementTree as ET
from collections import deque
from pathlib import Path

import polars as pl
from sumolib.net import readNet

from ...demand import breakdowns
from ...recording import City, read_summary
from ...sumo import Run, written
from . import NETWORK, PAST, TODAY

MONDAY = dt.datetime(2026, 3, 2, tzinfo=dt.UTC)
WEDNESDAY = MONDAY + dt.timedelta(days=2)
BLOCKED, BLOCKED_AT, BLOCKED_FOR_S = "J2_4-J3_4", WEDNESDAY.replace(hour=7, minute=40), 1200
STUCK, STUCK_AT, STUCK_M = "J5_5-J5_6", WEDNESDAY.replace(hour=7, minute=25), 35
STEP_M = 5  # less than a car: finer queues would only make the files larger
AVENUES = ("Mill Rd", "Park Ave", "King St", "Union St", "Canal Rd", "Quay Rd")  # from the west
STREETS = ("Dock St", "Bridge St", "High St", "Market St", "Elm St", "Hill Rd")  # from the south


def main() -> None:
    city = City(network_seed=1, seed=1, schedule="daily", date=MONDAY.date(), days=3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = _with_breakdown(city.prepare(folder, folder), folder / "breakdown.xml")
        with (folder / "queues.csv").open("w", encoding="utf-8", newline="") as file:
            deque(written(run.steps(date=city.date, timezone="UTC"), file), maxlen=0)
        _write_feeds(pl.read_csv(folder / "queues.csv", try_parse_dates=True))
        NETWORK.write_bytes(gzip.compress(_with_street_names(run.network), mtime=0))
        print(read_summary(folder))


def _with_breakdown(run: Run, path: Path) -> Run:
    edge = readNet(str(run.network)).getEdge(BLOCKED)
    start_s = (BLOCKED_AT - MONDAY).total_seconds()
    cars = breakdowns(edge, start_s=int(start_s), end_s=int(start_s) + BLOCKED_FOR_S)
    trips = (f'<trip id="broken{n}" depart="{s}" {rest}</trip>' for n, (s, rest) in enumerate(cars))
    path.write_text("\n".join(["<additional>", *trips, "</additional>"]))
    return Run(run.network, (*run.arguments, "--additional-files", path))


def _write_feeds(feed: pl.DataFrame) -> None:
    time, rounded = pl.col("time"), (pl.col("queue_m") / STEP_M).round() * STEP_M
    stuck = (pl.col("approach") == STUCK) & (time >= STUCK_AT)
    feed = feed.with_columns(queue_m=pl.when(stuck).then(STUCK_M).otherwise(rounded).cast(pl.Int16))
    for path, part in ((PAST, time < WEDNESDAY), (TODAY, time >= WEDNESDAY)):
        feed.filter(part).write_parquet(path, compression_level=19, row_group_size=len(feed))


def _with_street_names(network: Path) -> bytes:
    root = ET.parse(network).getroot()
    for edge in root.iterfind("edge[@from]"):
        (x, y), (to_x, _) = (edge.attrib[end][1:].split("_") for end in ("from", "to"))
        edge.set("name", AVENUES[int(x) - 1] if x == to_x else STREETS[int(y) - 1])
    return bytes(ET.tostring(root, encoding="utf-8", xml_declaration=True))


if __name__ == "__main__":
    main()

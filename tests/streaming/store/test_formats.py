"""A state folder of each format that has been released must open, whole, and go on working."""

import gzip
import json
from pathlib import Path

import pytest

from benchmarks.planted import MONDAY, PEAKS, plant, write_feed
from modewatch.streaming.store.database import FORMAT

FOLDERS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_folder_opens_and_goes_on(modewatch, tmp_path, version):
    """Each holds three intersections on a road: `PEAKS` learned, then replayed into `outbound`.

    From format 2, an operator has made four edits in between.
    """
    (tmp_path / "modewatch.db").write_bytes(
        gzip.decompress((FOLDERS / f"{version}.db.gz").read_bytes())
    )

    def export(*what):
        return modewatch("export", *what, "--state", tmp_path).stdout

    before = export("events")
    assert export("timeline") == (FOLDERS / f"{version}.timeline.csv").read_text()
    assert export("edits").count("(command line)") == 4 * (version > 1)
    assert export("timeline", "--hindsight").count(",network,network,M") == 5

    later = plant(PEAKS, [("across", 10)], seed=3, intersections=3, start=MONDAY + 7800)
    write_feed(tmp_path / "later.csv", later.ticks, 10)
    modewatch("replay", tmp_path / "later.csv", "--state", tmp_path)
    events = map(json.loads, export("events").removeprefix(before).splitlines())
    changes = [e for e in events if (e["type"], e["level"]) == ("mode_changed", "network")]
    assert [(change["previous"], change["mode"]) for change in changes] == [("M2", "M3")]

import gzip
import subprocess
import sys

import polars as pl
from sumolib.net import readNet

from modewatch.simulators.demo import FEED, NETWORK, TRUTH


def test_the_recording_is_small_and_found_without_sumo():
    code = "import sys, modewatch.simulators.demo; sys.exit('sumo' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert sum(path.stat().st_size for path in (FEED, NETWORK, TRUTH)) < 1_500_000


def test_the_feed_covers_its_truth_on_every_approach_of_its_network():
    feed, truth = pl.read_csv(FEED), pl.read_csv(TRUTH)
    edges = readNet(str(NETWORK)).getEdges()
    assert set(feed["approach"]) == {edge.getID() for edge in edges if edge.getTLS()}
    assert (feed["time"][0], feed["time"][-1]) == (truth["start"][0], "2026-03-02T11:19:50Z")
    assert truth["end"][-1] == "2026-03-02T11:20:00Z"


def test_the_network_carries_no_header_with_local_paths():
    assert b"<!--" not in gzip.decompress(NETWORK.read_bytes())

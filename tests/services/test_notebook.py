import re
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from modewatch.services.notebook import InputError, find_modes
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed


@pytest.fixture(scope="module")
def feeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    past = plant(PEAKS, [(name, 40) for name in [*PEAKS] * 2], seed=1)
    later = plant(PEAKS, [("across", 20), ("inbound", 20)], seed=2, start=MONDAY + 86400)
    write_feed(folder / "past.csv", past.ticks, 10)
    write_feed(folder / "later.csv", later.ticks, 10)
    return folder / "past.csv", folder / "later.csv"


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_gives_its_planted_modes_as_frames_of_its_own_kind(feeds, library):
    past, later = map(library.read_csv, feeds)
    found = find_modes(past, timezone="Europe/Berlin")

    def network(frame, column):
        assert isinstance(frame, library.DataFrame)
        return [
            x for x, level in zip(frame[column], frame["level"], strict=True) if level == "network"
        ]

    assert network(found.modes, "mode") == ["M1", "M2", "M3"]
    assert network(found.timeline, "mode") == ["M1", "M2", "M3"] * 2
    assert network(found.timeline, "start")[0].timestamp() == MONDAY
    assert network(found.transitions, "count") == [2, 2, 1]
    assert network(found.follow(later), "mode") == ["M3", "M1"]
    assert len(found.profiles) == 3 * 24


def test_local_times_may_stand_in_the_index_and_a_network_gives_zones(feeds, tmp_path):
    frame = pd.read_csv(feeds[0])
    when = pd.to_datetime(frame.pop("time"), utc=True)
    frame = frame.set_index(when.dt.tz_convert("Asia/Tokyo").dt.tz_localize(None))
    (tmp_path / "links.csv").write_text("from,to\n" + "".join(f"J{i},J{i + 1}\n" for i in range(5)))
    found = find_modes(frame, timezone="Asia/Tokyo", network=tmp_path / "links.csv")
    assert found.timeline["start"].min().timestamp() == MONDAY
    assert sorted(found.zones["node"]) == [f"J{i}" for i in range(6)]


def test_a_bad_frame_is_refused_with_the_cause(feeds):
    frame = pl.read_csv(feeds[0])
    with pytest.raises(InputError, match=r"^the frame: there is too little"):
        find_modes(frame.head(240))
    with pytest.raises(InputError, match=r"^the frame.*queue_m"):
        find_modes(frame.drop("queue_m"))


def test_the_manuals_example_runs():
    text = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names := {})
    assert len(names["found"].modes.filter(level="network")) > 1
    assert names["live"]["mode"].str.starts_with("M").any()

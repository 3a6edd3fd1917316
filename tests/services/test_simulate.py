"""`simulate` and `evaluate`, with the real SUMO."""

import gzip
import json
from contextlib import chdir

import pytest

from modewatch.simulators import demo
from modewatch.simulators.sumo import run_program
from modewatch.streaming.readers.networks import read_network
from tests.manual import commands, shell
from tests.services.running import serving
from tests.streaming.readers.feeds.samples import cells, read, write


@pytest.fixture
def config(sumo, tmp_path):
    flow = '<flow id="f" from="G0_1-J1_1" to="J5_1-G6_1" begin="600" end="900" period="2"/>'
    write(tmp_path / "r.xml", f"<routes>{flow}</routes>")
    options = {"net-file": demo.NETWORK, "route-files": "r.xml", "begin": 600, "end": 900}
    options |= {"verbose": "true", "queue-output.skip-empty": "true"}
    lines = [f'<{name} value="{value}"/>' for name, value in options.items()]
    return write(tmp_path / "run.sumocfg", "<configuration>", *lines, "</configuration>")


def test_a_configuration_gives_the_queues_that_sumo_writes_by_itself(modewatch, config, tmp_path):
    modewatch("simulate", config, "--out", tmp_path / "q.csv.gz", "--minutes", 4)
    period = "--queue-output.period=10", "--queue-output.skip-empty=false"
    run_program("sumo", "-c", config, "--end=840", "--queue-output", tmp_path / "q.xml", *period)
    expected = cells(read(tmp_path / "q.xml", network=read_network(demo.NETWORK)))
    assert max(expected.values()) > 20
    assert cells(read(tmp_path / "q.csv.gz")) == pytest.approx(expected, abs=0.051)


def test_queues_are_sampled_even_if_the_configuration_aggregates_them(modewatch, config, tmp_path):
    aggregated = '<queue-output.aggregation value="60"/></configuration>'
    config.write_text(config.read_text().replace("</configuration>", aggregated))
    modewatch("simulate", config, "--out", tmp_path, "--minutes", 2)
    assert len(read(tmp_path / "queues.csv")) == 12


def test_a_run_goes_into_a_live_service(modewatch, config, tmp_path):
    (tmp_path / "city.net.xml").write_bytes(gzip.decompress(demo.NETWORK.read_bytes()))
    config.rename(tmp_path / "city.sumocfg")
    serve, simulate = commands("simulation.md", "sumocfg").splitlines()
    with chdir(tmp_path), serving(modewatch, *serve.split()[1:-1]) as (_, client):
        simulate = simulate.replace("http://127.0.0.1:8470", str(client.base_url))
        said = shell(simulate.replace("--speed 10", "--speed 100"), tmp_path)
    assert "750 accepted, 0 duplicate, 0 late, 0 rejected" in said  # 30 steps, 25 signals


def test_sumo_s_own_complaint_is_passed_on_and_an_old_feed_is_kept(modewatch, config, tmp_path):
    (tmp_path / "r.xml").unlink()
    old = write(tmp_path / "q.csv", "old")
    assert "r.xml" in modewatch("simulate", config, "--out", old, status=2).stderr
    assert old.read_text() == "old\n"


def test_a_generated_city_comes_with_its_truth_on_the_local_clock(modewatch, sumo, tmp_path):
    when = "--date", "2026-03-02", "--timezone", "Europe/Berlin", "--minutes", 5
    modewatch("simulate", "--size", 5, "--schedule", "night:3,midday:9", *when, "--out", tmp_path)
    assert (tmp_path / "truth.csv").read_text().splitlines()[1:] == [
        "2026-03-01T23:00:00Z,2026-03-01T23:03:00Z,night",
        "2026-03-01T23:03:00Z,2026-03-01T23:05:00Z,midday",
    ]
    seconds = {key[0] for key in cells(read(tmp_path / "queues.csv"), "2026-03-01T23:00Z")}
    assert seconds == set(range(0, 300, 10))


def test_evaluate_scores_a_state_folder_and_refuses_another_run_s_truth(modewatch, tmp_path):
    state = "--state", tmp_path / "state"
    modewatch("learn", demo.FEED, *state)
    scores = json.loads(modewatch("evaluate", demo.TRUTH, *state, "--hindsight", "--json").stdout)
    assert (scores["true_switches"], scores["ari"] > 0.7) == (9, True)
    assert "--hindsight" in modewatch("evaluate", demo.TRUTH, *state, status=2).stderr
    assert "start,end,label" in modewatch("evaluate", demo.FEED, *state, status=2).stderr

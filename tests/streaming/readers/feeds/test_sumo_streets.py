"""The real SUMO on streets as maps draw them: short edges, footways and shared controllers."""

import json

import pytest

from modewatch.models.measures import Measure
from modewatch.simulators.sumo import run_program
from modewatch.streaming.errors import InputError
from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.store import Store
from modewatch.streaming.store.codec import decode, encode
from tests.streaming.readers.feeds.samples import cells, read, write

MIDNIGHT = "2000-01-03T00:00Z"
CARS, CAR_M, GAP_M = 64, 5, 2.5  # to a lane, and SUMO's default car
QUEUE_M = CARS * (CAR_M + GAP_M) - GAP_M
MESO = "--mesosim", "--meso-junction-control"
CSV = "data_timestep;lane_id;lane_queueing_length"


def street(folder, *, lanes=1, signals=(("J", "J"),)):
    """700 m in three edges lead to J, as does a footway. `signals` are junction and controller."""
    places = {"S": (0, 0), "M": (400, 0), "N": (680, 0), "J": (700, 0), "E": (900, 0)}
    kinds = {node: f'type="traffic_light" tl="{controller}"' for node, controller in signals}
    nodes = (
        f'<node id="{n}" x="{x}" y="{y}" {kinds.get(n, "")}/>'
        for n, (x, y) in (places | {"F": (700, 90)}).items()
    )
    roads = {"far": ("SM", 400), "mid": ("MN", 280), "last": ("NJ", 20), "out": ("JE", 200)}
    edges = [
        f'<edge id="{id_}" from="{a}" to="{b}" numLanes="{lanes}" length="{m}"/>'
        for id_, ((a, b), m) in roads.items()
    ] + ['<edge id="path" from="F" to="J" allow="pedestrian bicycle"/>']
    run_program(
        "netconvert", "-o", folder / "n.net.xml", "--no-internal-links",
        "-n", write(folder / "n.nod.xml", "<nodes>", *nodes, "</nodes>"),
        "-e", write(folder / "n.edg.xml", "<edges>", *edges, "</edges>"),
    )  # fmt: skip
    return folder / "n.net.xml"


def jam(folder, *, lanes=1, **layout):
    """A configuration in which every car has come to a stop at a red light by second 400."""
    flows = (
        f'<flow id="f{n}" from="far" to="out" end="250" number="{CARS}" departLane="{n}"/>'
        for n in range(lanes)
    )
    network = street(folder, lanes=lanes, **layout)
    controller = dict(layout.get("signals", ())).get("J", "J")
    red = f'<phase duration="999" state="{"r" * 9}"/>'
    program = f'<tlLogic id="{controller}" programID="red" type="static">{red}</tlLogic>'
    options = {
        "net-file": network,
        "route-files": write(folder / "r.xml", "<routes>", *flows, "</routes>"),
        "additional-files": write(folder / "a.xml", f"<additional>{program}</additional>"),
        "end": 401,
        "time-to-teleport": -1,
    }
    lines = [f'<{name} value="{value}"/>' for name, value in options.items()]
    return write(folder / "run.sumocfg", "<configuration>", *lines, "</configuration>")


def at_the_end(path, **options):
    feed = read(path, network=read_network(path.with_name("n.net.xml")), **options)
    return {key[1:]: value for key, value in cells(feed, MIDNIGHT).items() if key[0] == 400}


@pytest.mark.parametrize("suffix", ["xml", "csv", "parquet"])
@pytest.mark.parametrize("form", ["--queue-output.period=10", "--queue-output.aggregation=100"])
def test_a_queue_runs_on_upstream_of_a_short_last_edge(form, suffix, sumo, tmp_path):
    output = tmp_path / f"q.{suffix}"
    run_program("sumo", "-c", jam(tmp_path), "--queue-output", output, form)
    assert at_the_end(output) == {("J", "last"): pytest.approx(QUEUE_M, abs=3)}


@pytest.mark.parametrize("suffix", ["xml", "csv", "parquet"])
@pytest.mark.parametrize("queues", [(), ("--meso-lane-queue",)], ids=["shared", "by-lane"])
def test_the_segments_of_a_mesoscopic_edge_add_up(queues, suffix, sumo, tmp_path):
    output = tmp_path / f"q.{suffix}"
    options = *MESO, *queues, "--queue-output", output, "--queue-output.period=10"
    run_program("sumo", "-c", jam(tmp_path, lanes=2), *options)
    # A segment holds whole cars only, so the same cars reach a little further back.
    assert at_the_end(output) == {("J", "last"): pytest.approx(QUEUE_M, rel=0.05)}


@pytest.mark.parametrize("suffix", ["xml", "csv", "parquet"])
def test_aggregated_vehicles_are_those_of_every_edge_that_the_queue_reaches(suffix, sumo, tmp_path):
    output = tmp_path / f"q.{suffix}"
    options = "--queue-output", output, "--queue-output.aggregation=100"
    run_program("sumo", "-c", jam(tmp_path), *options)
    (vehicles,) = at_the_end(output, measure=Measure.QUEUE_VEH).values()
    assert 0.75 * CARS <= vehicles <= CARS  # SUMO overlooks the first quarter of each lane


def test_simulate_reports_the_whole_queue(modewatch, sumo, tmp_path):
    modewatch("simulate", jam(tmp_path), "--out", tmp_path / "q.csv")
    assert at_the_end(tmp_path / "q.csv") == {("J", "last"): pytest.approx(QUEUE_M, abs=3)}


def test_a_queue_ends_at_the_next_signal(sumo, tmp_path):
    network = read_network(street(tmp_path, signals=(("J", "J"), ("M", "M"))))
    path = write(tmp_path / "q.csv", CSV, "0;last_0;19", "0;mid_0;278", "0;far_0;50")
    assert cells(read(path, network=network), MIDNIGHT) == {
        (0, "J", "last"): 20 + 278,
        (0, "M", "far"): 50,
    }


def road(*lengths_m, ring=False):
    """Links e0, e1 and so on, back from a signal."""
    links = tuple(Link(f"e{n}", f"n{n + 1}", f"n{n}", m) for n, m in enumerate(lengths_m))
    ids = [link.id for link in links]
    return Network(
        (Node("n0", signalised=True),),
        links,
        lanes={f"{id_}_0": id_ for id_ in ids},
        upstream=dict(zip(ids, ids[1:] + ids[:1] * ring, strict=False)),
    )


@pytest.mark.parametrize(
    ("network", "queues_m", "whole_m"),
    [
        (road(50, 100), (20, 30), 20),
        (road(50, 100), (45, 0), 45),
        (road(50, 3, 100), (45, 0, 30), 83),
        (road(4, 100), (0, 30), 34),
        (road(50, 100, ring=True), (45, 95), 145),
    ],
    ids=["another-queue", "nothing-behind", "stub", "stub-at-the-signal", "ring"],
)
def test_a_queue_runs_on_only_across_full_edges(network, queues_m, whole_m, tmp_path):
    path = write(tmp_path / "q.csv", CSV, *(f"0;e{n}_0;{m}" for n, m in enumerate(queues_m)))
    assert [*cells(read(path, network=network)).values()] == [whole_m]


def test_a_segment_counts_once_with_its_longest_lane(tmp_path):
    header = "data_timestep;lane_id;lane_segment;lane_queueing_length"
    path = write(tmp_path / "q.csv", header, "0;e0_0;1;90", "0;e0_0;1;90", "0;e0_0;0;30")
    assert [*cells(read(path, network=road(200))).values()] == [120]


def test_a_footway_is_no_approach(sumo, tmp_path):
    network = read_network(street(tmp_path))
    path = write(tmp_path / "q.csv", CSV, "0;path_0;8", "0;last_0;6")
    assert cells(read(path, network=network), MIDNIGHT) == {(0, "J", "last"): 6}


def test_a_controller_s_junctions_are_taken_together_only_when_asked(sumo, tmp_path):
    path = street(tmp_path, signals=(("J", "both"), ("N", "both")))
    assert read_network(path).approaches == (("J", "last"), ("N", "mid"))
    joined = read_network(path, by_controller=True)
    assert joined.approaches == (("both", "last"), ("both", "mid"))
    assert {node.id: node.position for node in joined.nodes}["both"] == (690, 0)
    assert decode(Network, encode(joined)) == joined


def test_a_junction_that_only_has_a_controller_s_id_stays_apart(sumo, tmp_path):
    joined = read_network(street(tmp_path, signals=(("J", "S"),)), by_controller=True)
    assert {node.id: node.position for node in joined.nodes}["S"] == (700, 0)
    assert len(joined.nodes) == 6


def test_simulate_and_a_state_folder_agree_on_controllers(modewatch, sumo, tmp_path):
    config = jam(tmp_path, signals=(("J", "both"), ("N", "both")))
    feed, joined = tmp_path / "q.csv", ("--intersections", "controllers")
    said = modewatch("simulate", config, "--out", feed, *joined).stdout
    assert "2 approaches at 1 signalised" in said
    state, network = ("--state", tmp_path / "state"), ("--network", tmp_path / "n.net.xml")
    assert "add --network" in modewatch("replay", feed, *state, *joined, status=2).stderr
    modewatch("replay", feed, *state, *network, *joined)
    modewatch("replay", feed, *state, *network)  # the folder remembers
    with Store.reading(tmp_path / "state") as store:
        assert store.network().approaches == read(feed).approaches


def test_only_a_sumo_network_has_controllers(tmp_path):
    with pytest.raises(InputError, match="--intersections junctions"):
        read_network(write(tmp_path / "links.csv", "from,to", "A,B"), by_controller=True)


def test_a_network_that_was_stored_without_its_roads_course_still_opens():
    stored = json.loads(encode(road(50, 100)))
    older = {name: stored[name] for name in ("nodes", "links", "lanes", "geographic", "shapes")}
    assert decode(Network, json.dumps(older).encode()).approaches == (("n0", "e0"),)


@pytest.mark.parametrize("suffix", ["xml", "csv", "parquet"])
@pytest.mark.parametrize("tick_s", [None, 60])
def test_a_loop_that_reports_every_second_counts_every_vehicle(tick_s, suffix, sumo, tmp_path):
    loop = f'<inductionLoop id="d" lane="far_0" pos="50" period="1" file="loop.{suffix}"/>'
    flow = '<flow id="f" from="far" to="mid" end="1500" number="215"/>'
    run_program(
        "sumo", "-n", street(tmp_path), "--end=1800",
        "-r", write(tmp_path / "r.xml", f"<routes>{flow}</routes>"),
        "-a", write(tmp_path / "a.xml", f"<additional>{loop}</additional>"),
    )  # fmt: skip
    assert sum(cells(read(tmp_path / f"loop.{suffix}", tick_s=tick_s)).values()) == 215

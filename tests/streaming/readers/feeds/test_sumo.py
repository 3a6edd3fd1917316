import pytest

from modewatch.models.measures import Measure
from modewatch.simulators import demo
from modewatch.simulators.sumo import run_program
from modewatch.streaming.errors import InputError
from modewatch.streaming.readers.feeds.sumo import read_detector_lanes
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.readers.networks import read_network
from tests.streaming.readers.feeds.samples import NETWORK, cells, read, write

CSV = "data_timestep;lane_id;lane_queueing_time;lane_queueing_length;lane_queueing_length_experimental"  # fmt: skip # noqa: E501
MIDNIGHT = "2000-01-03T00:00Z"


def a1(feed):
    return [v for (_, _, approach), v in cells(feed, MIDNIGHT).items() if approach == "a1"]


def test_an_empty_step_is_zero_and_names_no_lane(tmp_path):
    path = write(tmp_path / "q.csv", CSV, "0.00;;;;", "10.00;a1_0;1;6;6", "20.00;;;;")
    feed = read(path, network=NETWORK)
    assert (a1(feed), feed.approaches) == ([0, 6, 0], NETWORK.approaches)


def test_steps_that_were_skipped_for_being_empty_are_zero(tmp_path):
    path = write(tmp_path / "q.csv", CSV, *(f"{second};a1_0;1;6;6" for second in (0, 10, 40)))
    assert a1(read(path, network=NETWORK)) == [6, 6, 0, 0, 6]


@pytest.mark.parametrize(
    ("measure", "value"),
    [(None, 30), (Measure.COUNT, 7), (Measure.OCCUPANCY, 15), (Measure.SPEED, 36)],
)
def test_the_detectors_of_one_approach_are_pooled(measure, value, tmp_path):
    fields = 'nVehEntered="{}" meanSpeed="{}" meanOccupancy="{}" meanMaxJamLengthInMeters="{}"'
    readings = {"left": (3, 10, 10, 30), "right": (4, -1, 20, 12), "exit": (9, 9, 9, 9)}
    rows = [f'<interval begin="0" id="{n}" {fields.format(*r)}/>' for n, r in readings.items()]
    lanes = {"left": 'lane="a1_1"', "right": 'lanes="out_0 a1_0"', "exit": 'lane="out_0"'}
    placed = [f'<laneAreaDetector id="{n}" {lane} file="e2.xml"/>' for n, lane in lanes.items()]
    additional = write(tmp_path / "a.add.xml", "<additional>", *placed, "</additional>")
    feed = read(
        write(tmp_path / "e2.xml", "<detector>", *rows, "</detector>"),
        network=NETWORK,
        measure=measure,
        mapping=FeedMapping(detector_lanes=read_detector_lanes(additional)),
    )
    assert cells(feed, MIDNIGHT) == {(0, "A", "a1"): value}
    assert feed.sources.unmapped == ("exit",)


@pytest.mark.parametrize(
    ("text", "network", "message"),
    [
        (f"{CSV}\n0;;;;", None, "--network"),
        (f"{CSV}\n0;;;;\n1;x_0;1;6;6", NETWORK, 'line 3: "x_0" is not in the network'),
        (f"{CSV}\n0;;1;6;6", NETWORK, "belongs to no id"),
        (f"{CSV}\n1e15;;;;", NETWORK, "between 1900 and 2200"),
        ('<queue-export>\n<data timestep="0">', NETWORK, "cut short"),
        ("<queue-export/>", NETWORK, "no readings"),
        ("<tripinfos/>", NETWORK, "<tripinfos> is not a feed"),
    ],
)
def test_output_that_does_not_fit_is_refused(text, network, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "q", text), network=network)


def test_intervals_that_sumo_writes_read_alike_as_xml_csv_and_parquet(sumo, tmp_path):
    flow = '<flow id="f" from="G0_1-J1_1" to="J5_1-G6_1" begin="70" end="300" period="2"/>'
    routes = write(tmp_path / "r.xml", f"<routes>{flow}</routes>")
    network = read_network(demo.NETWORK)
    for suffix in ("xml", "csv", "parquet"):
        placed = [
            f'<{tag} id="d" lane="G0_1-J1_1_0" {where} period="60" file="{name}.{suffix}"/>'
            for name, tag, where in (
                ("loop", "inductionLoop", 'pos="50"'),
                ("area", "laneAreaDetector", 'pos="0" endPos="-1"'),
            )
        ]
        additional = write(tmp_path / "a.xml", "<additional>", *placed, "</additional>")
        output = "--queue-output", tmp_path / f"edges.{suffix}", "--queue-output.aggregation=60"
        run_program("sumo", "-n", demo.NETWORK, "-r", routes, "-a", additional, "-e", 300, *output)
    for name in ("loop", "area", "edges"):
        first, *others = (cells(read(path, network=network)) for path in tmp_path.glob(f"{name}.*"))
        assert max(first.values()) > 0
        assert others == [first, first]


def test_sumo_s_own_samples_give_the_same_readings_in_every_encoding(shared):
    folder = shared("feeds/sumo-format-samples")
    network = read_network(folder / "n.net.xml")
    names = ("q.xml", "q.csv", "q.parquet", "qh.xml", "qh.csv")
    feeds = [read(folder / name, network=network) for name in names]
    assert len({feed.digest for feed in feeds}) == 1
    highest_m = max(float(rows.values.max()) for rows in feeds[0].rows)
    assert highest_m == pytest.approx(141.04)

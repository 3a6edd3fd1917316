"""Every network format gives the same small town."""

import gzip
import json
import subprocess
import sys

import pytest

from modewatch.streaming.errors import InputError
from modewatch.streaming.network import Network
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.readers.networks.road_graph import RoadGraph
from modewatch.streaming.store.codec import decode, encode
from modewatch.streaming.ticks import Approach

# A to B is two-way and 111 m long. B to C is one-way and 79 m long.
PLACES = {"A": (9.0, 45.0), "B": (9.0, 45.001), "C": (9.001, 45.001)}
UTM = {"A": (500000.0, 4982950.4), "B": (500000.0, 4983061.5), "C": (500078.8, 4983061.5)}
ROADS = [("A", "B", 111, "High St"), ("B", "A", 111, "High St"), ("B", "C", 79, "Süd St")]
LINKS = "from,to,length_m\nA,B,111\nB,A,111\nB,C,79\n"
NODES = "id,lat,lon,name\nA,45,9,\nB,45.001,9,High St / Süd St\nC,45.001,9.001,\n"


def sumo(projection="+proj=utm +zone=32 +datum=WGS84"):
    edges = (
        f'<edge id="{a}{b}" from="{a}" to="{b}" name="{name}" priority="1">'
        f'<lane id="{a}{b}_0" index="0" speed="9" length="{m}" shape="0,0 1,1"/></edge>'
        for a, b, m, name in ROADS
    )
    junctions = (
        f'<junction id="{n}" type="{"traffic_light" if n == "B" else "priority"}" '
        f'x="{x - 5e5}" y="{y - 4.9e6}" incLanes="" intLanes=""/>'
        for n, (x, y) in UTM.items()
    )
    location = (
        '<location netOffset="-500000,-4900000" convBoundary="0,0,1,1" origBoundary="0,0,1,1" '
        f'projParameter="{projection}"/>'
    )
    return "\n".join(['<net version="1.20">', location, *edges, *junctions, "</net>"])


def graphml(places=PLACES, crs="epsg:4326", roads=ROADS):
    keys = {"crs": "graph", "x": "node", "y": "node", "length": "edge", "name": "edge"}
    return "\n".join([
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(f'<key id="{k}" for="{keys[k]}" attr.name="{k}" attr.type="string"/>' for k in keys),
        f'<graph edgedefault="directed"><data key="crs">{crs}</data>',
        *(
            f'<node id="{n}"><data key="x">{x}</data><data key="y">{y}</data></node>'
            for n, (x, y) in places.items()
        ),
        *(
            f'<edge source="{a}" target="{b}"><data key="length">{m}</data>'
            f'<data key="name">{name}</data></edge>'
            for a, b, m, name in roads
        ),
        "</graph></graphml>",
    ])  # fmt: skip


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(features, **more):
    return json.dumps({"type": "FeatureCollection", "features": features} | more)


def geojson(places=PLACES, **more):
    lines = [
        feature("LineString", [places[a], places[b]], u=a, v=b, name=n) for a, b, _, n in ROADS
    ]
    return collection(lines, **more)


def geojson_with_points():
    lines = [feature("MultiLineString", [[PLACES[a], PLACES[b]]], NAME=n) for a, b, _, n in ROADS]
    return collection(lines + [feature("Point", [*at, 120], id=n) for n, at in PLACES.items()])


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, nodes=None, pack=lambda data: data):
        (tmp_path / "net").write_bytes(pack(text.encode()))
        (tmp_path / "nodes").write_bytes(pack((nodes or "").encode()))
        return read_network(tmp_path / "net", nodes=tmp_path / "nodes" if nodes else None)

    return write_and_read


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: b"\xef\xbb\xbf" + data])
@pytest.mark.parametrize(
    "files",
    [
        (LINKS, NODES),
        (
            "Roads of 2026\r\n\r\nTO;From;Length (m)\r\nB;A;111,0\r\n;;\r\nA; B;111\r\nC;B;79\r\n",
            NODES.replace(",", ";").replace(".", ","),
        ),
        (sumo(),),
        (graphml(),),
        (graphml(UTM, "EPSG:32632"),),
        (geojson(),),
        (
            geojson(
                UTM, crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
            ),
        ),
        (geojson_with_points(),),
    ],
    ids=["csv", "spreadsheet", "sumo", "graphml", "graphml-utm", "lines", "lines-utm", "points"],
)
def test_each_format_gives_the_same_town(read, files, pack):
    network = read(*files, pack=pack)
    assert network.geographic
    for node in network.nodes:
        assert node.position == pytest.approx(PLACES[node.id], abs=1e-5)
    links = sorted((link.source, link.target, round(link.length_m)) for link in network.links)
    assert links == [road[:3] for road in ROADS]
    assert network.names["B"] == "High St / Süd St"
    assert decode(Network, encode(network)) == network


def test_sumo_gives_lanes_and_approaches_and_keeps_metres_without_a_projection(read):
    network = read(sumo(projection="!"))
    assert network.lanes == {"AB_0": "AB", "BA_0": "BA", "BC_0": "BC"}
    assert network.approaches == (Approach("B", "AB"),)
    assert not network.geographic
    assert network.nodes[0].position == pytest.approx((0, 82950.4))


def test_a_sumo_projection_may_be_an_epsg_code(read):
    assert read(sumo("EPSG:32632")).nodes[0].position == pytest.approx(PLACES["A"], abs=1e-5)


def test_graphml_keeps_parallel_edges_and_reads_listed_names(read):
    network = read(graphml(roads=[("A", "B", 5, "['Elm St', 'Oak St']"), ("A", "B", "", "")]))
    assert [(link.id, link.length_m) for link in network.links] == [("A-B", 5), ("A-B-1", None)]
    assert network.names == {"A": "Elm St", "B": "Elm St"}


def test_lines_meet_at_a_shared_vertex_but_not_on_a_bridge(read):
    across, down = [[-1, 0], [-0.5, 0], [0, 0], [1, 0]], [[0, 1], [0, 0], [0, -1]]
    bridge = [[0.5, 1], [0.5, -1]]
    network = read(
        collection([feature("LineString", c) for c in (across, across[::-1], down, bridge)])
    )
    assert (len(network.nodes), len(network.links)) == (7, 7)
    assert sum(link.target == "0.000000N0.000000E" for link in network.links) == 3


def test_a_missing_length_is_the_straight_line_or_else_the_median(read):
    places = RoadGraph.intersections(
        read("from,to,length_m\nA,B,\nB,C,79\nC,D,\nD,E,1000\n", NODES)
    )
    assert places.roads.diagonal(1) == pytest.approx([111.2, 79, 111.2, 1000], abs=0.1)


def test_a_whole_id_that_was_saved_as_a_float_is_the_same_node(read):
    places = RoadGraph.intersections(read("from,to\n1,2.0\n2,3.0\n"))
    assert list(places.index) == ["1", "2", "3"]
    assert [node.id for node in read("from,to\n1.0,1.1\n1.1,1.0\n").nodes] == ["1.0", "1.1"]


def test_a_segment_holds_both_directions_and_their_detectors(read):
    places = RoadGraph.segments(read(sumo()))
    assert places.index == {"AB": 0, "BA": 0, "BC": 1}
    asked = [Approach("B", "AB"), Approach("A", "B"), Approach("C", "BC"), Approach("B", "north")]
    assert [places.of(approach) for approach in asked] == [0, 0, 1, -1]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (("",), "the file is empty"),
        (("from,to\n",), "no row follows"),
        (("from,to\nA,\n",), 'line 2: "to" is empty'),
        (("from,to,length_m\nA,B,-4\n",), 'line 2: length_m is "-4"'),
        ((LINKS, "id,lat,lon\nA,145,9\n"), 'line 2: lat is "145"'),
        ((LINKS, "id,lat,lon\nA,45,9\nA,46,9\n"), "line 3.*given twice"),
        ((LINKS, "id,lat,lon\nX,45,9\n"), "spell the ids alike"),
        ((sumo(), NODES), "leave out --nodes"),
        ((sumo()[:-9],), "broken XML"),
        (("<routes/>",), "no roads with lanes"),
        ((graphml()[:-9],), "broken XML"),
        ((graphml(roads=[]),), "no edges"),
        ((graphml(roads=[("A", "B", "far", "")]),), 'edge A-B: length is "far"'),
        ((geojson()[:-9],), "line 1: broken JSON"),
        (('{"type": "Topology"}',), "not GeoJSON with features"),
        ((collection([feature("Point", [9, 45])]),), "no lines"),
        ((collection([feature("LineString", [[9], [45]])]),), "feature 1: it is malformed"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(read, files, message):
    with pytest.raises(InputError, match=message):
        read(*files)


def test_loading_a_stored_network_imports_nothing_heavy():
    code = "import sys, modewatch.streaming.network; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"networkx", "numba", "pyproj", "scipy", "sumolib"}
    assert heavy & set(loaded.stdout.split()) == set()


@pytest.mark.parametrize(
    ("name", "nodes", "links", "centre"),
    [
        ("manhattan-east-osmnx/network.graphml.gz", 2646, 8346, (-73.977, 40.740)),
        ("cambridge-ma/street_centerlines.geojson.gz", 1873, 2643, (-71.12, 42.378)),
        ("bologna-joined/joined_buslanes.net.xml.gz", 158, 267, (11.318, 44.498)),
    ],
)
def test_real_networks_have_their_published_size_and_place(shared, name, nodes, links, centre):
    network = read_network(shared(f"networks/{name}"))
    assert (len(network.nodes), len(network.links)) == pytest.approx((nodes, links), rel=0.002)
    assert network.nodes[0].position == pytest.approx(centre, abs=0.03)

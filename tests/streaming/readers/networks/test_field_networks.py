"""Networks in the forms that GIS programs and planning models export."""

import itertools
import math
import re
import shlex

import pytest
from pyproj import Geod

from modewatch.simulators.sumo import run_program
from modewatch.streaming.errors import InputError
from modewatch.streaming.network import Network
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.store.codec import decode, encode
from tests.streaming.readers.feeds.samples import write
from tests.streaming.readers.networks.test_formats import collection, feature

A, B, C = (13.0, 52.0), (13.02, 52.0), (13.03, 52.0)
P, Q = (13.0005, 52.0), (13.01, 52.0)  # on the way from A to B
AB_M = 1369  # 0.02° of the 52nd parallel, on a sphere of 6,371 km
ONWARD = feature("LineString", [B, C], u="B", v="C")


def roads(tmp_path, *features):
    return read_network(write(tmp_path / "roads.geojson", collection(features)))


def parts(*lines, u="A", v="B"):
    return feature("MultiLineString", lines, u=u, v=v)


def links(network):
    return [(link.source, link.target, round(link.length_m)) for link in network.links]


def positions(network):
    return {node.id: node.position for node in network.nodes}


def every_drawing(*lines):
    for order in itertools.permutations(lines):
        yield from itertools.product(*((line, line[::-1]) for line in order))


def test_a_road_in_two_parts_is_one_link(tmp_path):
    ends = {"from": "A", "to": "B"}
    network = roads(tmp_path, feature("MultiLineString", [[A, P], [P, B]], **ends))
    assert (links(network), positions(network)) == ([("A", "B", AB_M)], {"A": A, "B": B})


@pytest.mark.parametrize(
    "landmark",
    [ONWARD, parts([C, (13.025, 52.0)], [(13.025, 52.0), B], u="B", v="C")],
    ids=["line", "parts"],
)
def test_parts_may_come_in_any_order_and_direction(landmark, tmp_path):
    for drawing in every_drawing([A, P], [P, Q], [Q, B]):
        network = roads(tmp_path, parts(*drawing), landmark)
        assert links(network) == [("A", "B", AB_M), ("B", "C", 685)]
        assert positions(network) == {"A": A, "B": B, "C": C}
        assert network.shapes["A-B"] == (A, P, Q, B)


def test_a_point_tells_which_end_of_the_parts_is_which(tmp_path):
    network = roads(tmp_path, parts([B, P], [P, A]), feature("Point", A, id="A"))
    assert positions(network) == {"A": A, "B": B}


@pytest.mark.parametrize(
    "lines",
    [
        ([Q, B], [A, (13.0099, 52.0)]),
        ([A, Q], [Q, (13.01, 52.001)], [Q, B]),
        ([A, B], [A, (13.01, 52.001), B]),
        ([A, Q], [A, Q], [Q, B]),
    ],
    ids=["gap", "spur", "second-carriageway", "repeated"],
)
def test_parts_that_form_no_simple_line_are_still_one_link(lines, tmp_path):
    assert links(roads(tmp_path, parts(*lines), ONWARD))[:-1] == [("A", "B", AB_M)]


def test_a_loop_in_parts_keeps_its_whole_length(tmp_path):
    lines = [(500, 0), (800, 0)], [(500, 0), (800, 400)], [(800, 0), (800, 400)]
    assert links(roads(tmp_path, parts(*lines, v="A"))) == [("A", "A", 300 + 400 + 500)]


def test_parts_that_name_no_ends_are_cut_only_where_another_road_joins(tmp_path):
    road = feature("MultiLineString", [[P, Q], [P, A], [Q, B]])
    assert [m for *_, m in links(roads(tmp_path, road))] == [AB_M]
    side_street = feature("LineString", [Q, (13.01, 52.001)])
    assert sorted(m for *_, m in links(roads(tmp_path, road, side_street))) == [111, 685, 685]


GMNS_LINKS = "link_id,from_node_id,to_node_id,length", "1,3,6,0.125"
GMNS_NODES = "node_id,x_coord,y_coord", "3,20.0,10.0", "6,20.0,10.001"


def gmns(tmp_path, link_rows=GMNS_LINKS, node_rows=GMNS_NODES):
    nodes = write(tmp_path / "node.csv", *node_rows) if node_rows else None
    return read_network(write(tmp_path / "link.csv", *link_rows), nodes=nodes)


def test_gmns_is_measured_between_its_nodes_since_its_lengths_have_no_unit(tmp_path):
    network = gmns(tmp_path)
    assert links(network) == [("3", "6", 111)]  # a thousandth of a degree of latitude
    assert positions(network) == {"3": (20, 10), "6": (20, 10.001)}
    assert network.geographic
    assert decode(Network, encode(network)) == network


def test_a_gmns_node_that_no_link_uses_changes_nothing(tmp_path):
    assert gmns(tmp_path, node_rows=(*GMNS_NODES, "Total,400,200")) == gmns(tmp_path)


def test_gmns_without_coordinates_has_no_lengths(tmp_path):
    assert [link.length_m for link in gmns(tmp_path, node_rows=()).links] == [None]


def test_gmns_gives_courses_names_and_signals(tmp_path):
    network = gmns(
        tmp_path,
        (
            "link_id,name,from_node_id,to_node_id,dir_flag,geometry",
            '7,Elm St,3,6,-1,"LINESTRING (800 400, 800 0, 500 0)"',
            "8,Oak St,6,3,1,",
        ),
        ("node_id,name,x_coord,y_coord,ctrl_type", "3,Depot,500,0,none", "6,,800,400,signal"),
    )
    assert links(network) == [("3", "6", 700), ("6", "3", 500)]
    assert network.shapes == {"7": ((500, 0), (800, 0), (800, 400))}
    assert network.names == {"3": "Depot", "6": "Elm St / Oak St"}
    assert network.approaches == (("6", "7"),)


def test_gmns_in_feet_is_projected_as_its_config_says(tmp_path):
    write(tmp_path / "config.csv", "dataset_name,long_length,crs", "Town,mile,2249")
    nodes = GMNS_NODES[0], "3,760000,2960000", "6,761000,2960000"
    network = gmns(tmp_path, node_rows=nodes)
    assert network.links[0].length_m == pytest.approx(304.8, abs=1)  # 1,000 feet
    assert math.dist(network.nodes[0].position, (-71.1, 42.4)) < 0.1  # Massachusetts


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ((("link_id,from_node_id", "1,3"),), 'no column "to_node_id"'),
        (((*GMNS_LINKS, "1,6,3,1"),), 'line 3: link "1" is given twice'),
        ((("link_id,from_node_id,to_node_id,geometry", "1,3,6,LINE"),), 'geometry is "LINE"'),
        ((GMNS_LINKS, (*GMNS_NODES, "3,21,10")), 'line 4: node "3" is given twice'),
        ((GMNS_LINKS, (GMNS_NODES[0], "9,21,10")), "spell the ids alike"),
        ((GMNS_LINKS, ("id,lat,lon", "3,10,20")), "node_id,x_coord,y_coord"),
    ],
)
def test_bad_gmns_is_refused_with_its_place_and_cause(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        gmns(tmp_path, *files)


def advice(path):
    """The refusal, the command in it, and the network that it says to pass."""
    with pytest.raises(InputError) as refusal:
        read_network(path)
    command, result = re.search(r"`(.+)`, and pass --network (.+)", str(refusal.value)).groups()
    return str(refusal.value), shlex.split(command), shlex.split(result)[0]


def test_openstreetmap_is_refused_with_a_command_that_converts_it(sumo, tmp_path):
    path = write(
        tmp_path / "my roads.osm",
        '<?xml version="1.0" encoding="UTF-8"?><!-- <net> --><osm version="0.6">',
        '<node id="3" lat="10.0" lon="20.0"/><node id="6" lat="10.001" lon="20.0"/>',
        '<way id="1"><nd ref="3"/><nd ref="6"/><tag k="highway" v="primary"/></way></osm>',
    )
    message, command, result = advice(path)
    assert "OpenStreetMap XML" in message
    run_program(*command)
    network = read_network(tmp_path / result)
    assert positions(network)["6"] == pytest.approx((20, 10.001), abs=1e-6)
    true_m = Geod(ellps="WGS84").line_length([20, 20], [10, 10.001])
    assert network.links[0].length_m == pytest.approx(true_m, abs=0.5)


@pytest.mark.parametrize(
    ("name", "start", "kind", "tool"),
    [
        ("roads.shp", b"\x00\x00\x27\x0a" + bytes(24) + b"\xe8\x03", "a shapefile", "ogr2ogr"),
        ("roads.zip", b"PK\x03\x04" + bytes(26) + b"roads.dbf", "zipped shapefile", "ogr2ogr"),
        ("roads.gpkg", b"SQLite format 3\x00", "GeoPackage", "ogr2ogr"),
        ("roads.osm.pbf", b"\x00\x00\x00\x0d\x0a\x09OSMHeader", "OpenStreetMap PBF", "osmium"),
    ],
)
def test_a_binary_format_is_named_with_its_converter(name, start, kind, tool, tmp_path):
    (tmp_path / name).write_bytes(start)
    message, command, result = advice(tmp_path / name)
    assert (kind in message, command[0], result in command) == (True, tool, True)


def test_a_shapefile_is_reprojected_only_if_it_has_a_projection(tmp_path):
    (path := tmp_path / "roads.shp").write_bytes(b"\x00\x00\x27\x0a")
    assert "-t_srs" not in advice(path)[1]
    (tmp_path / "roads.prj").touch()
    assert "-t_srs" in advice(path)[1]

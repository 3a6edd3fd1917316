"""Hazard layers as planners save them, and how far they reach."""

import gzip
import json

import numpy as np
import pytest
from pyproj import Geod, Transformer

from modewatch.streaming.errors import InputError
from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.readers import hazards
from modewatch.streaming.readers.hazards import Streets, read_hazards
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.readers.networks.road_graph import RoadGraph
from modewatch.streaming.store.codec import decode, encode


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def layer(*geometries, crs=None):
    features = [{"type": "Feature", "properties": {}, "geometry": g} for g in geometries]
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return {"type": "FeatureCollection", "features": features} | named


def projected(crs):
    return polygon(list(Transformer.from_crs(4326, crs, always_xy=True).itransform(RING)))


# A road from west to east. The flood covers b.
ROAD = Network(
    tuple(Node(id_, (-71.12 + n / 100, 42.37)) for n, id_ in enumerate("abcd")),
    tuple(Link(a + b, a, b) for a, b in ("ab", "bc", "cd")),
    geographic=True,
)
RING = box(-71.113, 42.368, -71.108, 42.372)
FLOOD = polygon(RING)
EXPECTED_M = [
    Geod(ellps="WGS84").line_length(lons, [42.37] * 2)
    for lons in ([-71.12, -71.113], [0, 0], [-71.1, -71.108], [-71.09, -71.108])
]
POINT = {"type": "Point", "coordinates": [-71.09, 42.37]}


@pytest.fixture
def reach(tmp_path):
    def read(content, network=ROAD):
        path = tmp_path / "flood.geojson"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        (hazard,) = read_hazards([path], network)
        streets = Streets.of(network, RoadGraph.intersections(network))
        return streets.distances_m(hazard.polygons), streets.left_open(hazard.polygons)

    return read


FORMS = {
    "plain": layer(FLOOD),
    "a geometry alone": FLOOD,
    "a feature alone": layer(FLOOD)["features"][0],
    "BOM": json.dumps(layer(FLOOD)).encode("utf-8-sig"),
    "gzip": gzip.compress(json.dumps(layer(FLOOD)).encode()),
    "QGIS": layer(FLOOD, crs="urn:ogc:def:crs:OGC:1.3:CRS84"),
    "ArcGIS": layer(FLOOD, crs="EPSG:4326"),
    "NAD83, as FEMA's": layer(FLOOD, crs="urn:ogc:def:crs:EPSG::4269"),
    "state plane in metres": layer(projected(26986), crs="urn:ogc:def:crs:EPSG::26986"),
    "state plane in feet": layer(projected(2249), crs="EPSG:2249"),
    "Esri's Mercator": layer(projected(3857), crs="ESRI:102100"),
    "a code": layer(projected(32619)) | {"crs": {"type": "EPSG", "properties": {"code": 32619}}},
    "PostGIS": layer(projected(3857) | {"crs": layer(crs="EPSG:3857")["crs"]}),
    "multi": layer({"type": "MultiPolygon", "coordinates": [[RING], []]}),
    "collection": layer({"type": "GeometryCollection", "geometries": [POINT, FLOOD]}),
    "heights": layer(polygon([[*point, 3.5] for point in RING])),
    "null and empty": layer(None, FLOOD, polygon(), polygon([])),
    "open ring": layer(polygon(RING[:-1])),
    "clockwise": layer(polygon(RING[::-1])),
    "ring drawn twice": layer(polygon(RING + RING)),
    "spike": layer(polygon([RING[0], [-71.12, 42.37], *RING])),
    "overlapping parts": layer({"type": "MultiPolygon", "coordinates": [[RING], [RING]]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_layer_gives_the_same_metres(reach, form):
    distances_m, left_open = reach(FORMS[form])
    assert distances_m == pytest.approx(EXPECTED_M, abs=2)
    assert distances_m[1] == 0
    assert np.transpose(left_open.nonzero()).tolist() == [[2, 3], [3, 2]]


def test_a_hole_is_outside_and_both_halves_of_a_bow_tie_are_inside(reach):
    distances_m, _ = reach(polygon(box(-72, 42, -71, 43), RING))
    assert distances_m == pytest.approx([0, 165, 0, 0], abs=1)
    bow_tie = [[-71.115, 42.36], [-71.115, 42.38], [-71.095, 42.36], [-71.095, 42.38]]
    assert (reach(polygon(bow_tie))[0] == 0).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "the file is empty"),
        (layer(), "the layer is empty"),
        (layer(None), "the layer is empty"),
        (layer(polygon([RING[0], RING[1], RING[0]])), "the layer is empty"),
        (layer(POINT), "only points or lines"),
        (layer(projected(26986)), "not longitude and latitude, and the file names no projection"),
        (layer(projected(26986), crs="EPSG:4326"), "does not hold coordinates such as"),
        (layer(projected(26986), crs="EPSG:999999"), '"EPSG:999999" is unknown'),
        (layer(FLOOD, crs="EPSG:26986"), "too far .* are in EPSG:26986"),
        (layer(FLOOD) | {"crs": {"type": "link", "properties": {}}}, "names no projection"),
        (layer(polygon([point[::-1] for point in RING])), "latitude and longitude are swapped"),
        (layer(polygon(box(-71.2, 43.37, -71, 44))), "too far from the network, about 111 km"),
        (layer(FLOOD, polygon([[1, 2], [3]])), "feature 2: its geometry is not rings of"),
        (layer(polygon(box(np.nan, 42, -71, 43))), "feature 1: its geometry is not rings of"),
        ({"spatialReference": {"wkid": 4326}, "features": []}, "Esri JSON"),
        ([FLOOD], "not GeoJSON"),
        (layer(FLOOD | {"type": "CurvePolygon"}), '"CurvePolygon" is no GeoJSON geometry'),
        (json.dumps(FLOOD).encode()[:-9], "line 1: this is not JSON, or is broken"),
        (b"PK\x03\x04\x14\xff\xfe", "not JSON in UTF-8"),
    ],
)
def test_a_layer_that_cannot_be_used_is_refused_with_the_cause(reach, content, cause):
    with pytest.raises(InputError, match=rf"flood\.geojson.*{cause}"):
        reach(content)


def test_a_layer_past_the_limit_is_refused(reach, monkeypatch):
    monkeypatch.setattr(hazards, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="clip it"):
        reach(FLOOD)


def test_a_network_in_metres_takes_a_layer_in_its_metres_but_none_from_the_real_world(reach):
    network = Network((Node("a", (0, 0)), Node("b", (0, 400)), Node("c")), (Link("1", "a", "b"),))
    ring = np.array(box(30, 40, 80, 90))
    for drawn in (ring, ring / 111_195):
        distances_m, _ = reach(polygon(drawn.tolist()), network)
        assert distances_m == pytest.approx([50, np.hypot(30, 310), np.nan], nan_ok=True)
    for real in (FLOOD, polygon(box(5, 45, 15, 55))):
        with pytest.raises(InputError, match="no place on Earth"):
            reach(real, network)


BEND = [[-71.12, 42.37], [-71.11, 42.38], [-71.1, 42.37]]
UTM = list(Transformer.from_crs(4326, 32619, always_xy=True).itransform(BEND))
BENT_ROADS = {
    "geojson": json.dumps(layer({"type": "LineString", "coordinates": BEND})),
    "graphml": """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="c" for="graph" attr.name="crs" attr.type="string"/>
        <key id="x" for="node" attr.name="x" attr.type="string"/>
        <key id="y" for="node" attr.name="y" attr.type="string"/>
        <key id="g" for="edge" attr.name="geometry" attr.type="string"/>
        <graph edgedefault="directed"><data key="c">EPSG:32619</data>
        <node id="a"><data key="x">{0}</data><data key="y">{1}</data></node>
        <node id="b"><data key="x">{4}</data><data key="y">{5}</data></node>
        <edge source="a" target="b"><data key="g">LINESTRING ({0} {1}, {2} {3}, {4} {5})</data>
        </edge></graph></graphml>""".format(*np.ravel(UTM)),
    "sumo": """<net version="1.20"><location netOffset="-300000,-4000000" convBoundary="0,0,1,1"
        origBoundary="0,0,1,1" projParameter="+proj=utm +zone=19 +datum=WGS84"/>
        <edge id="ab" from="a" to="b" priority="1" shape="{0},{1} {2},{3} {4},{5}">
        <lane id="ab_0" index="0" speed="9" length="99" shape="{0},{1} {2},{3} {4},{5}"/></edge>
        <junction id="a" type="dead_end" x="{0}" y="{1}" incLanes="" intLanes=""/>
        <junction id="b" type="dead_end" x="{4}" y="{5}" incLanes="ab_0" intLanes=""/>
        </net>""".format(*np.ravel(np.subtract(UTM, (300_000, 4_000_000)))),
}


@pytest.mark.parametrize("form", BENT_ROADS)
def test_a_road_closes_where_it_runs_and_not_along_its_chord(reach, tmp_path, form):
    (tmp_path / "roads").write_text(BENT_ROADS[form])
    network = decode(Network, encode(read_network(tmp_path / "roads")))
    assert reach(FLOOD, network)[1].nnz == 2
    assert reach(polygon(box(-71.111, 42.379, -71.109, 42.381)), network)[1].nnz == 0


def test_layers_are_named_after_their_files_and_read_once(tmp_path):
    paths = [tmp_path / name for name in ("old/flood.json", "new/flood.json", "fire.geojson.gz")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(FLOOD))
    names = [hazard.name for hazard in read_hazards(paths + paths, ROAD)]
    assert names == [str(paths[1]), str(paths[0]), "fire"]

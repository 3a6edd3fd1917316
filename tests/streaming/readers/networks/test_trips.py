"""Stations joined by trips."""

import networkx as nx
import pytest

from modewatch.streaming.errors import InputError
from modewatch.streaming.readers.networks.trips import read_trips

TRIPS = """start_time,end_time,start_station_id,end_station_id
2026-03-02 08:10,2026-03-02 08:17,1,2
2026-03-09 08:58,2026-03-09 09:04,1,2
2026-03-03 17:00,2026-03-03 17:21,2,1
2026-03-07 12:00,2026-03-07 15:00,2,2
2026-03-07 12:00,2026-03-07 12:01,2,3
2026-03-07 12:00,,2,
"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "trips.csv").write_text(text)
        return read_trips(tmp_path / "trips.csv", **{"min_trips": 2} | options)

    return write_and_read


def test_trips_give_the_papers_edges_and_five_attributes(read):
    stations = read(TRIPS, timezone="Europe/London")
    assert [link[1:] for link in stations.network.links] == [("1", "2", 1 / 3)]
    round_trips, departures, outward, arrivals, inward = (a.series for a in stations.attributes)
    assert round_trips.ravel() == pytest.approx([0, 1 / 3, 0])
    assert departures[0].nonzero()[0].tolist() == [8]
    assert arrivals[1].nonzero()[0].tolist() == [8, 9, 5 * 24 + 15]
    assert outward[0, :3].tolist() == [0, 1, 1]  # cumulative, in bins of five minutes
    assert inward[0, 3:5].tolist() == [0, 1]


def test_totals_are_summed_over_rows_and_directions(read):
    stations = read("Start station ID;End station ID;Trips\n1;2.0;1.200\n2;1;50\n1;1;300\n")
    assert stations.network.links[0].length_m == 1 / 1250
    assert stations.attributes[0].series.ravel() == pytest.approx([0.2, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRIPS.replace("2026-03-03 17:00", "soon"), 'line 4: start_time "soon" is not a time'),
        (TRIPS.replace(",1,2", ",3,3"), "lower --min-trips"),
        ("start_station_id,end_station_id,trips\n1,2,many\n", 'line 2: trips is "many"'),
        ("start_station_id,end_station_id\n", "no trip follows"),
    ],
)
def test_bad_trips_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_bay_area_has_its_published_graph(shared):
    folder = shared("networks/bayarea-bikeshare-2014")
    network = read_trips(folder / "trips.csv.gz", nodes=folder / "stations.csv").network
    graph = nx.Graph((link.source, link.target) for link in network.links)
    largest = graph.subgraph(max(nx.connected_components(graph), key=len))
    assert (len(largest), largest.number_of_edges()) == (35, 372)
    assert sum(node.position is not None for node in network.nodes) == 70

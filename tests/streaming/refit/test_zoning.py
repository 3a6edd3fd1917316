"""Zones from a network and its history, as the live job asks for them."""

import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from modewatch.models.features.moments import MOMENTS, Rows
from modewatch.models.measures import Measure
from modewatch.simulators.planted_cities import MONDAY, City
from modewatch.streaming.errors import InputError
from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.refit.zones import partition_history
from modewatch.streaming.ticks import Approach


def partition(network, approaches, history, **options):
    return partition_history(
        network, approaches, history, measure=Measure.QUEUE_M, timezone="UTC", **options
    )


def in_force(zoning):
    return {node: zoning.carried.get(group, f"z{group}") for node, group in zoning.groups.items()}


def labels(zoning, nodes):
    return np.array([zoning.groups[f"n{node}"] for node in range(nodes)])


def scaled(history, columns, factor, rows=slice(None)):
    moments = history.moments.copy()
    moments[rows, :, columns] *= factor
    return replace(history, moments=moments)


def streets(*chains, positions=None):
    """Each letter of a chain is a node, joined one way to the next."""
    links = [Link(a + b, a, b, 100) for chain in chains for a, b in itertools.pairwise(chain)]
    nodes = [Node(id_, (positions or {}).get(id_)) for id_ in sorted(set("".join(chains)))]
    return Network(tuple(nodes), tuple(links))


def queues(rows=20, **metres):
    values = np.float32(list(metres.values())) * np.ones((rows, MOMENTS, 1), np.float32)
    return [Approach(id_, "n") for id_ in metres], Rows(MONDAY + 60 * np.arange(rows), 60, values)


def members(zoning):
    groups = sorted(set(zoning.groups.values()))
    return sorted("".join(n for n in zoning.groups if zoning.groups[n] == g) for g in groups)


def test_the_order_of_nodes_links_and_approaches_changes_nothing():
    city = City.make(60, 3, 0)
    network, (approaches, history) = city.network(), city.history(0, noise=1, approaches=2)
    backwards = Network(network.nodes[::-1], network.links[::-1])
    columns = np.arange(len(approaches))[::-1]
    other = partition(backwards, approaches[::-1], history.columns(columns))
    assert other.groups == partition(network, approaches, history).groups


@pytest.mark.parametrize("nodes", [120, 800])
def test_another_week_of_the_same_traffic_moves_almost_nothing(nodes):
    city = City.make(nodes, 4, 1)
    first = partition(city.network(), *city.history(1, noise=1.2, days=7), k=6)
    second = partition(
        city.network(), *city.history(2, noise=1.2, days=7), previous=in_force(first)
    )
    assert len(second.moved) <= 0.05 * nodes
    assert sorted(second.carried.values()) == [f"z{group}" for group in range(6)]


@pytest.mark.parametrize("nodes", [120, 800])
def test_a_district_that_changed_two_days_ago_becomes_a_zone(nodes):
    city = City.make(nodes, 3, 2)
    network, (approaches, history) = city.network(), city.history(1, days=7)
    first = partition(network, approaches, history, k=4)
    graph = nx.from_scipy_sparse_array(city.roads)
    district = list(nx.single_source_dijkstra_path_length(graph, 0))[: nodes // 5]
    changed = scaled(city.history(2, days=7)[1], district, 4, rows=slice(5 * 96, None))
    second = partition(network, approaches, changed, previous=in_force(first))

    def overlap(zoning):
        zones = (set(np.flatnonzero(labels(zoning, nodes) == g)) for g in range(4))
        return max(len(zone & set(district)) / len(zone | set(district)) for zone in zones)

    assert overlap(first) < 0.7 < 0.85 < overlap(second)
    assert set(second.moved) == {
        n for n, z in in_force(second).items() if z != f"z{first.groups[n]}"
    }


def test_an_outage_moves_nothing_even_of_a_whole_zone():
    city = City.make(100, 4, 3)
    network, (approaches, history) = city.network(), city.history(1)
    first = partition(network, approaches, history, k=4)
    down = np.flatnonzero((labels(first, 100) == 1) | (np.arange(100) % 3 == 0))
    second = partition(
        network, approaches, scaled(history, down, np.nan), previous=in_force(first), k=4
    )
    assert in_force(second) == in_force(first)
    assert set(second.silent) == {f"n{node}" for node in down}


def test_another_k_starts_afresh_and_carries_ids_by_overlap():
    network = streets("abcdefghi")
    data = queues(a=1, b=1, c=1, d=1, e=50, f=50, g=50, h=900, i=900)
    previous = dict.fromkeys("abcd", "west") | dict.fromkeys("efghi", "east")
    zoning = partition(network, *data, previous=previous, k=3)
    assert members(zoning) == ["abcd", "efg", "hi"]
    assert zoning.carried == {zoning.groups["a"]: "west", zoning.groups["e"]: "east"}
    assert zoning.moved == ("h", "i")


def test_previous_zones_survive_a_changed_network():
    previous = dict.fromkeys("abcz", "west") | dict.fromkeys("efg", "east") | {"q": "gone"}
    data = queues(a=1, b=1, c=1, d=50, e=50, f=50, g=50, z=50)
    zoning = partition(streets("abcdefgz"), *data, previous=previous)
    assert in_force(zoning) == dict.fromkeys("abc", "west") | dict.fromkeys("defgz", "east")
    assert zoning.moved == ("z",)


def test_unmonitored_nodes_connect_and_follow_and_strangers_are_reported():
    zoning = partition(streets("abcdefgh"), *queues(a=1, c=1, f=90, g=np.nan, h=90, x=5), k=2)
    assert members(zoning) == ["abcd", "efgh"]
    assert (zoning.unmatched, zoning.silent, zoning.unmeasured) == (("x",), ("g",), 4)
    assert any("not in the network" in note and "(x)" in note for note in zoning.notes())


def test_a_new_detector_draws_no_unmeasured_node_across_the_border():
    network = streets("abcdefghij")
    first = partition(network, *queues(a=1, b=1, i=90, j=90), k=2)
    second = partition(network, *queues(a=1, b=1, e=1, i=90, j=90), previous=in_force(first))
    assert members(first) == members(second) == ["abcde", "fghij"]


def test_islands_and_separate_parts_use_up_no_zone():
    positions = {"a": (0, 0), "f": (500, 0), "y": (520, 0)}
    network = streets("abcdef", "mno", "y", "z", positions=positions)
    data = queues(a=1, b=1, c=1, d=90, e=90, f=90, m=9, n=9, o=9, y=900, z=900)
    zoning = partition(network, *data, k=2)
    assert members(zoning) == ["abc", "defy", "mno", "z"]
    assert (zoning.k, zoning.islands) == (2, ("y", "z"))
    again = partition(network, *data, k=2, previous=in_force(zoning))
    assert (in_force(again), again.moved, len(again.carried)) == (in_force(zoning), (), 4)


def test_one_intersection_and_one_row_make_one_zone():
    assert partition(streets("ab"), *queues(1, b=5)).groups == {"a": 0, "b": 0}


@pytest.mark.parametrize("span_s", [60, 900, 3600])
def test_any_length_of_row_with_gaps_finds_the_districts(span_s):
    city = City.make(60, 3, 4)
    approaches, history = city.history(0, noise=0.15, approaches=2)
    moments = history.moments.copy()
    moments[np.random.default_rng(0).random(moments.shape) < 0.1] = np.nan
    history = Rows(MONDAY + span_s * np.arange(96), span_s, moments)[np.arange(96) % 24 < 20]
    zoning = partition(city.network(), approaches, history, k=3)
    assert adjusted_rand_score(city.districts, labels(zoning, 60)) > 0.9


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (queues(x=1), r"nothing in the feed \(x\) is in the network \(a, b\)"),
        (queues(a=np.nan, x=1), "no detector in the network has data"),
        (queues(a=np.nan), "no detector in the network has data"),
        (queues(0, a=1), "no detector in the network has data"),
    ],
)
def test_a_history_without_the_network_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        partition(streets("ab"), *data)


@pytest.mark.parametrize("seed", range(12))
def test_on_any_network_zones_are_connected_and_ids_carry_over_once(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 50))
    ids = [f"n{node}" for node in range(size)]
    nodes = tuple(Node(id_, tuple(rng.random(2)) if rng.random() < 0.7 else None) for id_ in ids)
    previous = {id_: f"old{rng.integers(4)}" for id_ in ids[::2]} if seed % 2 else None
    for run in range(3):  # the roads and the detectors change between runs
        ends = rng.choice(ids, (int(size * rng.uniform(0.6, 2)), 2)).tolist()
        network = Network(nodes, tuple(Link(a + b, a, b, rng.integers(3) * 50.0) for a, b in ends))
        measured = {id_: rng.choice([0, 5, 90, np.nan]) for id_ in ids if rng.random() < 0.7}
        zoning = partition(network, *queues(**measured | {"n0": 7}), previous=previous)
        assert sorted(zoning.groups) == sorted(ids)
        assert set(zoning.groups.values()) == set(range(max(zoning.groups.values()) + 1))
        assert len(set(zoning.carried.values())) == len(zoning.carried)
        assert zoning.carried.keys() <= set(zoning.groups.values())
        graph = nx.Graph(ends)
        graph.add_nodes_from(ids)
        for group in range(zoning.k):
            zone = {id_ for id_ in ids if zoning.groups[id_] == group} - set(zoning.islands)
            assert nx.is_connected(graph.subgraph(zone))
        previous = {n: zoning.carried.get(g, f"{run}/{g}") for n, g in zoning.groups.items()}

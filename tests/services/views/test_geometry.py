import math

import numpy as np
import pytest

from modewatch.services.views.colours import NO_MODE, colour_of
from modewatch.services.views.map import label_point, outlines
from modewatch.services.views.streets import Streets
from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.ticks import Approach
from tests.services.town import NETWORK


def inside(point, rings):
    """By the even-odd rule."""
    crossings = 0
    for ring in rings:
        a = np.reshape(ring, (-1, 2)) - point
        b = np.roll(a, 1, axis=0)
        spans = (a[:, 1] > 0) != (b[:, 1] > 0)
        a, b = a[spans], b[spans]
        crossings += (a[:, 0] - a[:, 1] * (b[:, 0] - a[:, 0]) / (b[:, 1] - a[:, 1]) > 0).sum()
    return crossings % 2 == 1


@pytest.mark.parametrize(
    "points",
    [
        np.random.default_rng(0).uniform(0, 5000, (80, 2)),
        300.0 * np.indices((7, 7)).reshape(2, -1).T,
        np.column_stack((300.0 * np.arange(9), np.zeros(9))),
        np.zeros((1, 2)),
    ],
    ids=["scattered", "grid", "line", "one"],
)
def test_each_point_lies_in_its_own_groups_outline_and_no_other(points):
    groups = np.random.default_rng(1).choice(["a", "b", "c"], len(points)).tolist()
    rings = outlines(points, groups, reach_m=150)
    for point, group in zip(points, groups, strict=True):
        assert [name for name in rings if inside(point, rings[name])] == [group]
    for name, own in rings.items():
        assert inside(label_point(points[np.array(groups) == name], own, 300), own)
    assert not any(inside(points.max(0) + 400, own) for own in rings.values())


def test_nodes_on_one_spot_are_outlined():
    assert inside((0, 0), outlines(np.zeros((3, 2)), ["a"] * 3, reach_m=100)["a"])


@pytest.mark.parametrize(
    ("name", "neighbour"),
    [
        *[("3-4", "J3"), ("J5", "J5"), ("south", "J1"), ("W", "J3")],
        *[("Northbound", "J1"), ("EB", "J3"), ("west-bound", "J5")],
    ],
)
def test_an_approach_is_found_by_link_neighbour_or_compass(name, neighbour):
    assert Streets(NETWORK).arm_of(Approach("J4", name)).neighbour == neighbour


def test_an_approach_is_never_guessed():
    streets = Streets(NETWORK)
    assert streets.arm_of(Approach("J4", "7")) is None
    assert streets.arm_of(Approach("elsewhere", "north")) is None
    off_the_map = streets.arm_of(Approach("J4", "north"))
    assert (off_the_map.neighbour, off_the_map.compass) == ("", "north")


def test_degrees_become_metres_and_a_road_keeps_its_bends():
    nodes = Node("a", (10, 60)), Node("b", (10.02, 60))
    shapes = {"ab": ((10, 60), (10.01, 60.01), (10.02, 60))}
    (road,) = Streets(Network(nodes, (Link("ab", "a", "b"),), geographic=True, shapes=shapes)).roads
    assert math.dist(road[0], road[2]) == pytest.approx(1112, abs=2)  # half of 0.02° on the equator
    assert road[1] == pytest.approx((0, 1112), abs=2)


def test_modes_differ_in_colour_and_dark_text_can_be_read_on_each():
    colours = [colour_of(f"M{n}") for n in range(1, 37)] + [colour_of(f"L{n}") for n in range(1, 9)]
    assert len({*colours, NO_MODE}) == len(colours) + 1
    for colour in colours:
        linear = (np.array([*bytes.fromhex(colour[1:])]) / 255) ** 2.2
        assert (linear @ [0.2126, 0.7152, 0.0722] + 0.05) / (0.008 + 0.05) > 4.5  # WCAG AA


def test_a_long_road_has_waypoints_that_belong_to_its_nearer_end():
    streets = Streets(Network((Node("a", (0, 0)), Node("b", (900, 0))), (Link("ab", "a", "b"),)))
    assert dict(streets.waypoints(300)) == {"a": (-150, 0), "b": (150, 0)}
    assert list(streets.waypoints(900)) == []


def test_a_node_at_zero_degrees_is_left_off_the_map():
    nodes = [Node(f"n{n}", (145 + n / 100, -37.8)) for n in range(4)] + [Node("lost", (0, 0))]
    streets = Streets(Network(tuple(nodes), (Link("l", "n0", "lost"),), geographic=True))
    assert (list(streets.positions), streets.roads) == (["n0", "n1", "n2", "n3"], [])

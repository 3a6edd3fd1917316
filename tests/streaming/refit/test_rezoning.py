"""The daily job, on stored history."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from modewatch.simulators.planted_cities import City
from modewatch.streaming.refit.zones import rezone
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store
from modewatch.streaming.store.history import History
from modewatch.streaming.ticks import ApproachIndex

NODES, DAY = 90, 96
CITY = City.make(NODES, 3, 2)
APPROACHES, NINE_DAYS = CITY.history(1, days=9)


@pytest.fixture
def job(tmp_path):
    """Stores the rows, multiplied by `factors`, and draws zones from some of them."""

    def run(previous, zones, rows=slice(None), factors=1):
        history.add(replace(NINE_DAYS, moments=np.float32(factors) * NINE_DAYS.moments))
        site, starts = Site(tick_s=900, zones=zones), history.starts()[rows]
        return rezone(history, starts, ApproachIndex(APPROACHES), CITY.network(), site, previous)

    with Store.writing(tmp_path) as store:
        history = History(store, 900)
        yield run


def test_among_unlike_intersections_a_district_stands_out_against_its_week_before(job):
    usual = np.random.default_rng(0).lognormal(0, 0.8, NODES) * np.ones((9 * DAY, 1, 1))
    first = job(None, 4, slice(7 * DAY), usual)
    nearest = nx.single_source_dijkstra_path_length(nx.from_scipy_sparse_array(CITY.roads), 0)
    district = list(nearest)[: NODES // 5]

    def overlap(zoning):
        zones = (
            {int(n[1:]) for n, z in zoning.zone_of.items() if z == id_} for id_ in zoning.names
        )
        return max(len(zone & {*district}) / len(zone | {*district}) for zone in zones)

    changed, holiday = usual.copy(), usual.copy()
    changed[7 * DAY :, :, district] *= 3
    holiday[7 * DAY :] /= 2
    assert overlap(job(first, 4, slice(2 * DAY, None), changed)) < 0.6
    assert overlap(job(first, 4, factors=changed)) > 0.8
    assert job(first, 4, factors=holiday).zone_of == first.zone_of


def test_the_id_of_a_zone_that_has_ended_is_never_used_again(job):
    three = job(None, 3, slice(DAY))
    one = job(three, 1, slice(DAY))
    assert set(job(one, 2, slice(DAY)).names) == {*one.names, "Z4"}


def around(node, count):
    roads = nx.from_scipy_sparse_array(CITY.roads)
    return list(nx.single_source_dijkstra_path_length(roads, node))[:count]


@pytest.fixture
def month(tmp_path):
    """Four zones from the first week, and then after a run at the end of each of `days`."""
    weeks = CITY.history(1, days=35)[1]

    def run(factors, days):
        history.add(replace(weeks, moments=np.float32(factors) * weeks.moments))
        inputs = ApproachIndex(APPROACHES), CITY.network(), Site(tick_s=900, zones=4)
        zonings = [None]
        for day in (7, *days):
            zonings.append(rezone(history, history.starts()[: day * DAY], *inputs, zonings[-1]))
        return [zoning.zone_of for zoning in zonings[1:]]

    with Store.writing(tmp_path) as store:
        history = History(store, 900)
        yield run


def changed(nodes, first_day, days, factor):
    factors = np.ones((35 * DAY, 1, NODES))
    factors[first_day * DAY : (first_day + days) * DAY, :, nodes] = factor
    return factors


@pytest.mark.parametrize(
    ("nodes", "days", "factor"),
    [(4, 2, 0.05), (NODES // 5, 1, 0.05), (7, 6, 8)],
    ids=["a closed estate", "a district's bad day", "a week of roadworks"],
)
def test_what_passes_moves_nothing_then_or_a_week_later(month, nodes, days, factor):
    first, *later = month(changed(around(0, nodes), 21, days, factor), (22, 23, 27, 29, 30, 35))
    assert [zones == first for zones in later] == [True] * 6


def test_a_few_intersections_that_change_for_good_become_a_zone_after_a_week(month):
    street = {f"n{node}" for node in around(0, 7)}
    unlike = np.random.default_rng(0).lognormal(0, 0.8, NODES)
    first, soon, later = month(unlike * changed(around(0, 7), 14, 21, 4), (16, 22))
    own = {node for node, zone in later.items() if zone == later["n0"]}
    assert soon == first
    assert len(own & street) > 0.7 * len(own | street)


def test_a_district_that_changes_for_good_becomes_a_zone_in_two_days_and_stays_one(month):
    district = around(0, NODES // 5)
    _, soon, *later = month(changed(district, 14, 21, 4), (16, 22, 35))
    for zones in soon, *later:
        own = {int(node[1:]) for node, zone in zones.items() if zone == zones["n0"]}
        assert len(own & {*district}) > 0.8 * len(own | {*district})
    assert set(later[-1].values()) == set(soon.values())

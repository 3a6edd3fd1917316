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

"""Claims of the benchmarks, held by the benchmarks' own methods."""

from datetime import date

import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks import partition_peers as peers
from benchmarks.cities import City
from benchmarks.forecast import held_out
from benchmarks.partition_data import los_angeles
from benchmarks.partition_quality import tvn_on_raw_curves
from benchmarks.real_feeds import week
from modewatch.models.partition import tvn
from modewatch.models.partition.distances import Exact
from modewatch.models.partition.zones import Settings, find_zones
from tests.models.partition.test_zones import made_up


def test_melbournes_week_has_its_peaks_on_weekdays_only(shared):
    days = week(shared("feeds"), "Melbourne")
    ids = {
        day: ([m.split()[0] for m in at], [m.split()[0] for m in all_])
        for day, (at, all_) in days.items()
    }
    mornings = {at[1] for day, (at, _) in ids.items() if day.weekday() < 5}
    for day, (at, changes) in ids.items():
        assert len(set(at)) == 4 if day.weekday() < 5 else not mornings & set(changes)
        assert len(changes) <= 16
    assert len({id_ for _, changes in ids.values() for id_ in changes}) <= 10
    assert "Weekday morning peak" in next(iter(days.values()))[0][1]


def test_the_forecast_beats_no_change_and_every_day_type_table_on_melbournes_held_out_week(shared):
    shared("feeds/boroondara-scats-2006")
    city, bounds = City.melbourne(), [date(2006, 10, day) for day in (1, 22, 29)]
    with city.bench() as site:
        made = held_out(site, city.between(*bounds[:2]), city.between(*bounds[1:]))["network"]
    for horizon_s in 1800, 3600:
        rows = [scores for ahead_s, scores in made if ahead_s == horizon_s]
        names = [name for name in rows[0] if not name.startswith("weekday")]
        assert min(names, key=lambda name: sum(row[name] for row in rows)) == "Modewatch"


def test_los_angeles_is_within_five_percent_of_ward_on_the_raw_curves(shared, tmp_path):
    ours, wards = tvn_on_raw_curves(los_angeles(shared(""), tmp_path), 6)
    assert ours <= 1.05 * wards


@pytest.mark.parametrize("seed", range(3))
def test_default_zones_are_no_less_uniform_than_scikit_learns_ward(seed):
    _, graph = made_up(70, seed, noise=1.5)
    exact = Exact(graph)
    ward = peers.ward(peers.as_points(exact.attributes), graph.roads, 5)
    assert adjusted_rand_score(ward, exact.coarse(5, None).blocks.ward(5)[5]) == 1
    labels = find_zones(graph, Settings(k=5, min_size=1)).labels
    assert tvn(labels, exact.attributes) <= tvn(ward, exact.attributes) + 1e-9

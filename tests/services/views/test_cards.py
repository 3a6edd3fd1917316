from datetime import date

import numpy as np
import pytest

from modewatch.models.measures import Measure
from modewatch.services.views import window_plot
from modewatch.services.views.cards import mode_cards, usual_day
from modewatch.services.views.window_plot import pca
from modewatch.streaming.errors import InputError, StateError
from tests.services import town
from tests.streaming.weeks import FIRST, ids_of, learned


@pytest.fixture(scope="module")
def site():
    with learned() as site:
        yield site


@pytest.fixture(scope="module")
def ids(site):
    return ids_of(site.library.areas["network"])


def test_a_card_tells_what_was_planted(site, ids):
    cards = mode_cards(site.store)
    order = [card.id for card in cards.cards]
    peak, night = (cards.cards[order.index(ids[name])] for name in ("morning", "night"))
    assert (peak.when, peak.typical_s, peak.visits) == ("Working days 07:00–09:00", 7200, 15)
    assert night.when.startswith("Working days 21:00–07:00; Saturdays 21:00–10:00")
    assert [mark.approach for mark in peak.marks[:4]] == ["north"] * 4
    assert peak.marks[0].value == pytest.approx(400, rel=0.05)
    assert night.marks[0].value < night.marks[0].otherwise
    assert [(f.mode, f.probability) for f in peak.followers] == [(ids["day"], 1)]
    assert peak.example.day.weekday() < 5
    assert cards.transitions[order.index(ids["night"])][order.index(ids["morning"])] == 15


def test_a_usual_day_goes_by_the_local_clock_and_the_holidays(site, ids):
    def hours(day):
        return [(stay.start.hour, stay.mode) for stay in usual_day(site.store, day).stays]

    day_off = [(0, ids["night"]), (10, ids["day"]), (21, ids["night"])]
    assert hours(date(2026, 3, 29)) == hours(date(2026, 4, 6)) == day_off
    assert hours(date(2026, 4, 7))[:3] == [(0, ids["night"]), (7, ids["morning"]), (9, ids["day"])]
    assert usual_day(site.store, date(2026, 4, 6)).holiday == "Easter Monday"


def test_the_first_day_is_not_its_own_usual_day():
    with learned(1) as site:
        stays = usual_day(site.store, FIRST).stays  # its last tick is announced on the next day
        assert [f"{stay.end:%H:%M}" for stay in stays] == ["00:15"]
        assert {card.when for card in mode_cards(site.store).cards} == {
            "Too little history to tell"
        }


def test_the_map_keeps_modes_apart_and_stays_bounded(site, ids, monkeypatch):
    monkeypatch.setattr(window_plot, "MAX_ROWS", 48)  # a Sunday, which has no peaks
    monkeypatch.setattr(window_plot, "VISIT_ROWS", 24)
    found = window_plot.window_map(site.store)
    points, modes = np.c_[found.x, found.y], np.array(found.mode)
    assert set(modes) == set(ids.values())
    assert len(points) <= 48 + 24 * len(ids)  # a window may be a single row
    centres = np.array([np.median(points[modes == mode], 0) for mode in ids.values()])
    nearest = np.array([*ids.values()])[((points[:, None] - centres) ** 2).sum(2).argmin(1)]
    assert (nearest == modes).mean() > 0.9


def test_pca_agrees_with_a_singular_value_decomposition():
    points = np.random.default_rng(0).normal(size=(50, 6)) * np.arange(1, 7)
    left, values, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    plane, explained = pca(points)
    assert np.abs(plane) == pytest.approx(np.abs(left * values)[:, :2])
    assert explained == pytest.approx(values[:2] ** 2 / (values**2).sum())
    assert pca(np.ones((1, 1)))[0].tolist() == [[0, 0]]


def test_what_cannot_be_shown_is_refused_with_the_remedy(site, monkeypatch):
    with pytest.raises(StateError, match="choose one of network"):
        mode_cards(site.store, "Z9")
    monkeypatch.setattr(window_plot, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"modewatch\[umap\]"):
        window_plot.window_map(site.store, method="umap")


def test_speeds_have_their_unit(tmp_path):
    with town.opened(town.found(tmp_path, network=None, measure=Measure.SPEED)) as running:
        assert mode_cards(running.store).unit == "km/h"

"""Anomalies planted in real counts, beside two peers that may raise as many alarms.

Each city learns some weeks, and is frozen through the next. Every day, a tenth of its intersections
change for two hours or four ticks. One is found if it is named within three ticks. The peers judge
intersections' totals: by a robust z-score for the time and type of day, and by the GEH of the
traffic-anomaly package.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date

import numpy as np

from modewatch.models.arrays import Floats, Ints
from modewatch.models.expected.model import by_intersection
from modewatch.streaming.calendar import SiteCalendar
from modewatch.streaming.engine.anomalies import ExpectedValues
from modewatch.streaming.engine.step import Engine, EngineState, Output
from modewatch.streaming.events import AnomalyStarted
from modewatch.streaming.ticks import ApproachIndex, Ticks

from .cities import City
from .data import markdown

CASES = (
    ("Melbourne", City.melbourne, date(2006, 10, 1), date(2006, 10, 22), date(2006, 10, 29)),
    ("Muenster", City.muenster, date(2015, 5, 25), date(2015, 6, 22), date(2015, 6, 29)),
    ("Muenster", City.muenster, date(2015, 10, 12), date(2015, 11, 9), date(2015, 11, 16)),
)
TURNS, SOON = 10, 3

Plants = list[tuple[int, int]]
"""The row and the intersection of each."""
Peer = Callable[[Floats], Floats]
"""From the totals (row, intersection) of the later weeks to their scores."""


def planted(city: City, ticks: Ticks, factor: float) -> Iterator[tuple[Ticks, Plants]]:
    rng, owner = np.random.default_rng(0), ApproachIndex(ticks.approaches).owner
    at = SiteCalendar.of(city.site).locate(ticks.numbers * city.tick_s)
    length, places = max(7200 // city.tick_s, SOON + 1), np.arange(owner.max() + 1)
    for turn in range(TURNS):
        values, plants = ticks.values.copy(), []
        for day in np.unique(at.day):
            by_day = np.flatnonzero((at.day == day) & (at.slot >= 7 * 12) & (at.slot < 18 * 12))
            for place in places[(places + day) % TURNS == turn].tolist() if len(by_day) else ():
                row = int(rng.choice(by_day))
                cells = np.s_[row : row + length, owner == place]
                if (np.nansum(values[cells], 1) > 0).all():
                    values[cells] = np.round(values[cells] * factor)
                    plants.append((row, place))
        yield replace(ticks, values=values), plants


def alarms(
    city: City, known: ApproachIndex, model: ExpectedValues, ticks: Ticks
) -> list[AnomalyStarted]:
    """With no network, so that each planted intersection is named for itself."""
    output, state = Output(), EngineState.start(city.site)
    Engine(state, known, None, city.site, expected=model).step(ticks, output)
    return [event for event in output.events if isinstance(event, AnomalyStarted)]


def robust_z(past: Floats, past_cell: Ints, cell: Ints) -> Peer:
    centre, spread = np.full((2, len(cell), past.shape[1]), np.nan)
    for own in np.intersect1d(cell, past_cell):
        like = np.ma.masked_invalid(past[past_cell == own])
        centre[cell == own] = (median := np.ma.median(like, 0)).filled(np.nan)
        spread[cell == own] = 1.48 * np.ma.median(abs(like - median), 0).filled(np.nan)
    return lambda totals: abs(totals - centre) / np.fmax(spread, np.sqrt(centre + 1))


def package(past: Floats, times: Ints, tick_s: int) -> Peer:
    import pandas as pd
    import traffic_anomaly

    def scores(totals: Floats) -> Floats:
        wide = pd.DataFrame(np.r_[past, totals], pd.to_datetime(times, unit="s"))
        long = wide.rename_axis(index="timestamp", columns="id").stack().dropna().rename("value")
        parts = traffic_anomaly.decompose(
            long.reset_index(),
            entity_grouping_columns=["id"],
            freq_minutes=tick_s // 60,
            min_rolling_window_samples=5 * 86400 // tick_s,
            min_time_of_day_samples=2,
        ).pivot(index="timestamp", columns="id")
        value, expected = (
            parts[name].reindex_like(wide).to_numpy(float)[len(past) :]
            for name in ("value", "prediction")
        )
        return np.sqrt(2 * (value - expected) ** 2 / np.fmax(value + expected, 1))

    return scores


def raised(scores: Floats, threshold: float) -> Floats:
    """As ours, a peer asks for two ticks running, and raises one alarm until it is calm again."""
    over = np.nan_to_num(scores) > threshold
    held = over & np.roll(over, 1, 0)
    return (held & ~np.roll(held, 1, 0)).astype(float)


def compare(city: City, first: date, middle: date, stop: date) -> Iterator[list[object]]:
    past, ticks, tick_s = city.between(first, middle), city.between(middle, stop), city.tick_s
    with city.bench() as site:
        site.learn(past)
        model, known = site.store.load(ExpectedValues), ApproachIndex(site.store.approaches())
    assert model
    index, usual = ApproachIndex(ticks.approaches), len(alarms(city, known, model, ticks))
    sound = np.isnan(np.r_[past.values, ticks.values]).mean(0) < 0.1

    def totals(part: Ticks) -> Floats:
        lost = by_intersection(np.isnan(part.values) * sound, index.owner) > 0
        return np.where(lost, np.nan, by_intersection(part.values * sound, index.owner))

    times = np.r_[past.numbers, ticks.numbers] * tick_s
    at = SiteCalendar.of(city.site).locate(times)
    cells = np.split(at.type * 288 + at.slot, [len(past)])
    local = (at.day - date(1970, 1, 1).toordinal()) * 86400 + at.slot * 300
    peers = robust_z(totals(past), *cells), package(totals(past), local, tick_s)
    tried = np.geomspace(1, 200, 400)
    thresholds = [
        max(t for t in tried if t == 1 or raised(scores, t).sum() > usual) * tried[1]
        for scores in (peer(totals(ticks)) for peer in peers)
    ]
    for name, factor in (("to a fifth", 0.2), ("doubled", 2), ("halved", 0.5)):
        found: list[list[bool]] = [[] for _ in range(1 + len(peers))]
        for altered, plants in planted(city, ticks, factor):
            ours = {
                (e.intersection, e.time // tick_s - 1) for e in alarms(city, known, model, altered)
            }
            found[0] += [
                any(
                    (index.intersections[place], ticks.numbers[row] + n) in ours
                    for n in range(SOON)
                )
                for row, place in plants
            ]
            for own, peer, threshold in zip(found[1:], peers, thresholds, strict=True):
                theirs = raised(peer(totals(altered)), threshold)
                own += [theirs[row : row + SOON, place].any() for row, place in plants]
        shares = [f"{np.mean(own):.1%}" for own in found]
        yield [usual, f"{len(found[0])} {name}", *shares]


def main() -> None:
    rows = [
        [f"{name}, from {middle}", *row]
        for name, read, first, middle, stop in CASES
        for row in compare(read(), first, middle, stop)
    ]
    header = "A week of", "Alarms, unaltered", "Planted", "Modewatch", "z-score", "traffic-anomaly"
    markdown(header, rows)


if __name__ == "__main__":
    main()

"""The live forecast of an area's mode, and the record of how it fared."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats
from ...models.forecast.chances import Forecaster
from ...models.forecast.semi_markov import STEP_S
from ...models.forecast.time_of_day import SLOT_S
from ...models.modes.library import AreaModes
from ...models.timeline import Stay, between, modes_at
from ..calendar import SiteCalendar
from ..events import NETWORK, LibraryChanged
from ..refit.sample import MAX_DAYS
from ..site import DAY_S, Site
from ..store import Store
from ..store.events import EventLog
from ..store.versions import Edits, learned_library, library_versions

HORIZONS_S = (900, 1800, 3600)
YOUNG_S = 2 * DAY_S  # with less history, announcements are taken in hourly; with more, daily


class Prediction(NamedTuple):
    horizon_s: int
    mode: str
    """The likeliest."""
    probability: float
    chances: dict[str, float]
    usual: dict[str, float]
    """What the time of day alone says."""


@dataclass
class _Fitted:
    area: AreaModes
    until: int
    forecaster: Forecaster
    asked: tuple[int, Stay] | None = None
    answer: Sequence[Prediction] = ()


class ForecastCache:
    """Keep one for all areas, and ask as often as you like: it works once a minute of data."""

    def __init__(self) -> None:
        self._fitted: dict[str, _Fitted] = {}

    def forecast(
        self, site: Site, scope: str, area: AreaModes | None, announced: Sequence[Stay], now: int
    ) -> Sequence[Prediction]:
        """For each of `HORIZONS_S`. Empty unless the last stay announced is in a mode of `area`."""
        if not (area and announced and announced[-1].mode in area.ids):
            return ()
        until = now - now % (3600 if area.until - area.stays[0].start < YOUNG_S else DAY_S)
        fitted = self._fitted.get(scope)
        if not fitted or fitted.area is not area or fitted.until != until:
            stays = known_stays(area, announced, until)
            time_of_day = SiteCalendar.of(site).time_of_day(stays, area.ids)
            fitted = _Fitted(area, until, Forecaster(stays, time_of_day, leads_s(site)))
            self._fitted[scope] = fitted
        minute, stay = now - now % STEP_S, announced[-1]
        if fitted.asked != (minute, stay):
            # A long tick's verdict stands for several slots, of which the middle one is like it.
            middle = minute + max((site.tick_s or 0) - SLOT_S, 0) // 2
            at = SiteCalendar.of(site).locate(middle + np.array([0, *leads_s(site)]))
            elapsed_s = max(middle - stay.start, 0)
            chances = fitted.forecaster.chances(stay.mode, elapsed_s=elapsed_s, at=at)
            rows = zip(HORIZONS_S, chances, fitted.forecaster.usual(at), strict=True)
            fitted.asked, fitted.answer = (minute, stay), [_predict(area.ids, *r) for r in rows]
        return fitted.answer


def leads_s(site: Site) -> list[int]:
    """For each horizon, how much later the mode of that moment is announced: whole ticks."""
    tick_s = site.tick_s or 1
    return [-(-horizon_s // tick_s) * tick_s for horizon_s in HORIZONS_S]


def known_stays(area: AreaModes, announced: Sequence[Stay], until: int) -> list[Stay]:
    """The library's history as it would have been announced, and then what was, up to `until`."""
    stays = list(area.backtested)
    learned = stays[-1].end or 0
    since = max(learned, until - MAX_DAYS * DAY_S)
    first = max(bisect_left(announced, since, key=lambda stay: stay.start) - 1, 0)
    later = between(announced[first:], since, until)
    return [*stays, Stay(learned, later[0].start, "no_data"), *later] if later else stays


def _predict(modes: Sequence[str], horizon_s: int, chances: Floats, usual: Floats) -> Prediction:
    ours, table = (dict(zip(modes, row.tolist(), strict=True)) for row in (chances, usual))
    likeliest = modes[int(chances.argmax())]
    return Prediction(horizon_s, likeliest, ours[likeliest], ours, table)


EVERY_S = 300  # or every tick, if that is longer
MAX_MOMENTS = 3000  # a longer period is sampled more thinly


class Trial(NamedTuple):
    time: int
    mode: str
    """At that time."""
    prediction: Prediction
    outcome: str
    """A mode, or `unknown`, which no forecast names."""


class Score(NamedTuple):
    right: float
    """The share of trials in which the likeliest mode came."""
    brier: float


@dataclass(frozen=True)
class TrackRecord:
    horizon_s: int
    trials: int
    forecast: Score
    no_change: Score
    table: Score
    confidence: float
    """The mean probability that was given to the likeliest mode."""


def brier(chances: Mapping[str, float], outcome: str) -> float:
    """The sum of squared errors over the modes: 0 for sure and right, 2 for sure and wrong."""
    return sum(p * p for p in chances.values()) - 2 * chances.get(outcome, 0) + 1


def forecast_record(
    store: Store, announced: Sequence[Stay], start: int, end: int
) -> list[TrackRecord]:
    """For each horizon. `announced` is the network's timeline, closed at the latest tick."""
    made, records = list(trials(store, announced, start, end)), []
    for horizon_s in HORIZONS_S:
        if ones := [trial for trial in made if trial.prediction.horizon_s == horizon_s]:
            outcomes = [trial.outcome for trial in ones]
            record = TrackRecord(
                horizon_s,
                len(ones),
                _score([trial.prediction.chances for trial in ones], outcomes),
                _score([{trial.mode: 1.0} for trial in ones], outcomes),
                _score([trial.prediction.usual for trial in ones], outcomes),
                float(np.mean([trial.prediction.probability for trial in ones])),
            )
            records.append(record)
    return records


def trials(store: Store, announced: Sequence[Stay], start: int, end: int) -> Iterator[Trial]:
    """With the library then in force, unless it is no longer kept or had seen what came later."""
    site, decisions, forecasts = store.site(), Edits(store).decisions(), ForecastCache()
    swaps = list(EventLog(store).of_types(LibraryChanged))
    tick_s, kept = site.tick_s or EVERY_S, set(library_versions(store))
    step_s = tick_s * -(-max(EVERY_S, (end - start) // MAX_MOMENTS) // tick_s)
    moments, starts = np.arange(start + -start % step_s, end, step_s), [s.start for s in announced]
    for swap, until in zip(swaps, [*(swap.time for swap in swaps[1:]), end], strict=False):
        times = moments[(moments > swap.time) & (moments <= until)]
        if not len(times) or swap.library not in kept:
            continue
        area = decisions.library(learned_library(store, swap.library)).areas[NETWORK]
        times = times[times >= area.until]
        outcomes = modes_at(announced, times[:, None] + np.array(leads_s(site)))
        for time, later in zip(times.tolist(), outcomes.tolist(), strict=True):
            if not (known := list(announced[: bisect_right(starts, time)])):
                continue
            known[-1] = known[-1]._replace(end=None)
            predictions = forecasts.forecast(site, NETWORK, area, known, time)
            for prediction, outcome in zip(predictions, later, strict=False):
                if outcome not in ("no_data", "learning"):
                    yield Trial(time, known[-1].mode, prediction, outcome)


def _score(forecasts: Sequence[Mapping[str, float]], outcomes: Sequence[str]) -> Score:
    pairs = list(zip(forecasts, outcomes, strict=True))
    right = [max(chances, key=chances.__getitem__) == outcome for chances, outcome in pairs]
    return Score(float(np.mean(right)), float(np.mean([brier(*pair) for pair in pairs])))

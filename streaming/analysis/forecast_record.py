"""How the network's forecast fared: each one made again from what was known then, and scored."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.modes.transitions import Stay, modes_at
from ..events import NETWORK
from ..store import Store
from ..store.edits import Edits
from ..store.events import EventLog
from ..store.libraries import learned_library, library_versions
from .forecasting import HORIZONS_S, Outlook, Prediction, leads_s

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
class Record:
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


def forecast_record(store: Store, announced: Sequence[Stay], start: int, end: int) -> list[Record]:
    """For each horizon. `announced` is the network's timeline, closed at the latest tick."""
    made, records = list(trials(store, announced, start, end)), []
    for horizon_s in HORIZONS_S:
        if ones := [trial for trial in made if trial.prediction.horizon_s == horizon_s]:
            outcomes = [trial.outcome for trial in ones]
            record = Record(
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
    site, decisions, outlook = store.site(), Edits(store).decisions(), Outlook()
    swaps = [event for _, event in EventLog(store).of_types("library_changed")]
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
            predictions = outlook.forecast(site, NETWORK, area, known, time)
            for prediction, outcome in zip(predictions, later, strict=False):
                if outcome not in ("no_data", "learning"):
                    yield Trial(time, known[-1].mode, prediction, outcome)


def _score(forecasts: Sequence[Mapping[str, float]], outcomes: Sequence[str]) -> Score:
    pairs = list(zip(forecasts, outcomes, strict=True))
    right = [max(chances, key=chances.__getitem__) == outcome for chances, outcome in pairs]
    return Score(float(np.mean(right)), float(np.mean([brier(*pair) for pair in pairs])))

"""The live forecast of an area's mode, from its library and what has been announced since."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats
from ...models.modes.library import AreaModes
from ...models.modes.transitions import STEP_S, Stay, between
from ...models.usual.diary import SLOT_S
from ...models.usual.forecast import Forecaster
from ..calendar import SiteCalendar
from ..refit.sampling import MAX_DAYS
from ..site import Site
from ..store.history import DAY_S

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


class Outlook:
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
            diary = SiteCalendar.of(site).diary(stays, area.ids)
            fitted = _Fitted(area, until, Forecaster(stays, diary, leads_s(site)))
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
    stays = list(area.rehearsed)
    learned = stays[-1].end or 0
    since = max(learned, until - MAX_DAYS * DAY_S)
    first = max(bisect_left(announced, since, key=lambda stay: stay.start) - 1, 0)
    later = between(announced[first:], since, until)
    return [*stays, Stay(learned, later[0].start, "no_data"), *later] if later else stays


def _predict(modes: Sequence[str], horizon_s: int, chances: Floats, usual: Floats) -> Prediction:
    ours, table = (dict(zip(modes, row.tolist(), strict=True)) for row in (chances, usual))
    likeliest = modes[int(chances.argmax())]
    return Prediction(horizon_s, likeliest, ours[likeliest], ours, table)

"""Every approach's value at one time, and for a past time the scene around them."""

import math
from datetime import datetime

import numpy as np
from pydantic import BaseModel

from ...models.arrays import Floats, widen
from ...models.measures import Measure
from ...streaming.events import NETWORK, level_of
from ...streaming.store import Store
from ...streaming.store.events import EventLog
from ..runtime.status import Scene, Verdict
from . import past
from .notices import Teller
from .snapshot import Snapshot

LONG_QUEUE = {Measure.QUEUE_M: 200, Measure.QUEUE_VEH: 27}  # it will not clear in one cycle
CRAWL = 0.3  # of the speed in free flow
BUSIEST = 0.95  # the quantile of approaches' peaks that counts as fully loaded


class Moment(BaseModel):
    """The lists follow the map's approaches. None stands for a silent or faulty detector."""

    time: datetime | None
    layout: str
    values: list[float | None]
    """In the site's measure."""
    loads: list[float | None]
    """How heavy each value is, from 0 to 1."""
    scene: Scene | None = None
    """Of a past time. The present one is the status."""
    watched: bool = True
    """False for history that `learn` stored: nothing was announced then, whatever happened."""


def present(snapshot: Snapshot) -> Moment:
    return _moment(snapshot, snapshot.time, snapshot.values)


def moment_at(store: Store, snapshot: Snapshot, time: int) -> Moment:
    values = past.values_at(store, snapshot, time)
    zone_of = snapshot.zoning.zone_of if snapshot.zoning else {}
    zones = np.array([zone_of.get(approach.intersection, "") for approach in snapshot.approaches])
    verdicts = []
    began: dict[str, int] = {}
    for scope in snapshot.library.areas if snapshot.library else [NETWORK]:
        stays = past.timeline(snapshot, scope)
        stay = next((s for s in reversed(stays) if s.start <= time < (s.end or math.inf)), None)
        own = values if scope == NETWORK else values[zones == scope]
        verdict = Verdict(
            level=level_of(scope),
            scope=scope,
            mode=stay.mode if stay else "no_data",
            name=stay.name if stay else "No data",
            since=snapshot.local(stay.start) if stay else None,
            confidence=None,
            coverage=round(float(np.isfinite(own).sum()) / max(len(own), 1), 3),
        )
        verdicts.append(verdict)
        began |= {scope: stay.start} if stay else {}
    notices = EventLog(store).notices_at(time, began)
    notices.muted = snapshot.decisions.muted(time)
    told = Teller(snapshot.zone, snapshot.names).tell(notices, time)
    moment = _moment(snapshot, time, values)
    moment.watched = any(stay.start <= time for stay in snapshot.announced(NETWORK)[:1])
    moment.scene = Scene(time=moment.time, network=verdicts[0], zones=verdicts[1:], **told)
    return moment


def listed(values: Floats, decimals: int) -> list[float | None]:
    """JSON has no NaN."""
    return [v if math.isfinite(v) else None for v in values.astype(float).round(decimals).tolist()]


def _moment(snapshot: Snapshot, time: int | None, values: Floats) -> Moment:
    return Moment(
        time=None if time is None else snapshot.local(time),
        layout=snapshot.layout,
        values=listed(values, 1),
        loads=listed(np.clip(_loads(snapshot, values), 0, 1), 2),
    )


def _loads(snapshot: Snapshot, values: Floats) -> Floats:
    measure = snapshot.site.measure
    if measure.is_queue:
        return values / LONG_QUEUE[measure]
    # The library knows each approach's level at its peak, or for speeds in free flow.
    usual = snapshot.library.local.vocabulary.gauge.usual if snapshot.library else None
    if usual is not None:
        usual = widen(usual if measure is Measure.SPEED else usual**2, len(values), np.nan)
    known = values if usual is None else usual
    top = max(float(np.quantile(known[np.isfinite(known)].tolist() or [1], BUSIEST)), 1e-6)
    if measure is not Measure.SPEED:
        return values / top
    free = top if usual is None else np.where(usual > 0, usual, top)
    loads: Floats = (1 - values / free) / (1 - CRAWL)
    return loads

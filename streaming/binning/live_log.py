"""Controllers' events that come live, turned into readings for the binner."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Mask
from ...models.controllers.channel import Channel
from ...models.controllers.estimator import Estimates, Estimator
from ...models.controllers.recent import RecentEvents
from ...models.incidents.watch import VEHICLE
from ...models.measures import PLAN, RULES, Measure
from ...models.time_zones import offsets_ms
from ..limits import FAR_AHEAD, MAX_REJECTIONS, OUT_OF_RANGE, TIME_RANGE_MS, Outcomes
from ..site import Site
from ..store import Store
from ..store.codec import decode, encode
from ..store.readings import ControllerEvents
from .batch import EPOCH, Batch, BatchBuilder, Log
from .columns import Refusal
from .timing import jump_ms

UNKNOWN_DEVICE = (
    "the detector configuration has no such DeviceId; add it, and serve with --detectors"
)


class Estimated(NamedTuple):
    batch: Batch
    partitions: NDArray[np.int32]
    """Of each reading: where its controller's events came."""
    outcomes: Outcomes
    """Of the events."""
    refusals: list[Refusal]
    withdrawn: Batch | None
    """Earlier readings that late events have shown to be wrong."""


class LiveLog:
    def __init__(self, store: Store, channels: Sequence[Channel], times_in: str | None) -> None:
        self._store, self._zone = store, times_in or store.site().timezone
        self._channels, stored = [*channels], store.load(Estimator)
        same = stored and stored.channels * stored.configured == self._channels
        self._estimator, self._changed = stored if same else None, False
        self._stored = ControllerEvents(store)
        settled, logs = self._stored.read() if same else (None, [])
        self._recent = RecentEvents(decode(Estimator, settled), logs) if settled else None
        self._saved = len(logs) if settled else None  # how many of the recent logs are

    def take(
        self, log: Log, site: Site, *, arrival: float, partitions: NDArray[np.integer], new: Mask
    ) -> Estimated:
        """The `new` events of a batch."""
        estimator = self._estimator = self._estimator or Estimator.start(
            self._channels, site.tick_s
        )
        arrival_ms, self._changed = int(1000 * arrival), True
        times_ms, devices = self._moments(log, arrival_ms), estimator.number(log.devices)
        # One event from the future would close a controller's ticks for all that follow.
        ahead = (times_ms > arrival_ms + jump_ms(site)) & (not site.simulated)
        refusals, sound = list[Refusal](), new.copy()
        for refused, reason in (
            (devices < 0, UNKNOWN_DEVICE),
            ((times_ms < TIME_RANGE_MS[0]) | (times_ms > TIME_RANGE_MS[1]), OUT_OF_RANGE),
            (ahead, FAR_AHEAD),
        ):
            for n in np.flatnonzero(refused & sound)[:MAX_REJECTIONS].tolist():
                where, time = (
                    (int(partitions[n]), int(log.offsets[n])),
                    np.datetime64(int(times_ms[n]), "ms"),
                )
                refusals.append(Refusal(*where, reason, log.devices[n], f"{time}+00:00", b""))
            sound &= ~refused
        recent = self._recent = self._recent or RecentEvents(estimator.resumed(estimator))
        events = np.array([devices, times_ms, log.words])[:, sound]
        revision, taken = recent.add(estimator, events), estimator.take(*events)
        self._saved = None if recent.settle(estimator) else self._saved
        accepted, rejected = (
            int(sound.sum()) - taken.repeated - taken.late,
            int((new & ~sound).sum()),
        )
        came = dict(zip(log.devices, partitions.tolist(), strict=True))
        partition_of = {
            c.intersection: came[c.device] for c in estimator.channels if c.device in came
        }
        readings, withdrawn = _readings(taken.estimates, site.measure), None
        if revision:
            readings[:0] = _readings(revision.added, site.measure)
            withdrawn = _batch(_readings(revision.withdrawn, site.measure), arrival_ms)
        own = np.array([partition_of[reading["intersection"]] for reading in readings], np.int32)
        outcomes = Outcomes(accepted, taken.repeated, taken.late, rejected)
        return Estimated(_batch(readings, arrival_ms), own, outcomes, refusals, withdrawn)

    def save(self) -> None:
        """Into the open transaction."""
        if self._changed and self._estimator and (recent := self._recent):
            self._store.save(self._estimator)
            if self._saved is None:
                self._stored.restart(encode(recent.settled))
            first = self._saved or 0
            recent.logs[first:] = [np.concatenate(recent.logs[first:], 1)]
            self._stored.add(recent.logs[-1])
            self._saved = len(recent.logs)
        self._changed = False

    def _moments(self, log: Log, arrival_ms: int) -> NDArray[np.int64]:
        """In an hour that the clocks repeat, a local time means the pass nearer to its arrival."""
        local_ms = log.times_ms.clip(*TIME_RANGE_MS)
        earlier, later = (log.times_ms - offsets_ms(local_ms, self._zone, fold=f) for f in (0, 1))
        nearer = np.where(abs(later - arrival_ms) < abs(earlier - arrival_ms), later, earlier)
        return np.where(log.local, nearer, log.times_ms)


def _batch(readings: list[Any], arrival_ms: int) -> Batch:
    builder = BatchBuilder()
    builder.add(readings, 0, arrival_ms)
    return builder.batch()


def _readings(estimates: dict[str, Estimates], followed: Measure) -> list[Any]:
    """One for each time and intersection, in that order."""
    found: dict[tuple[int, str], dict[str, Any]] = defaultdict(dict)
    for measure, (times_ms, columns, values, approaches) in estimates.items():
        if (measure, followed) == (Measure.QUEUE_M, Measure.QUEUE_VEH):
            values = values / np.float32(VEHICLE[Measure.QUEUE_M])
        for time_ms, column, value in zip(
            times_ms.tolist(), columns.tolist(), values.tolist(), strict=True
        ):
            intersection, name = approaches[column]
            if measure == PLAN:
                found[time_ms, intersection][PLAN] = name
            else:
                found[time_ms, intersection].setdefault(RULES[measure].field, {})[name] = value
    # A lone `queues` would be taken for the site's measure, whichever that is.
    return [
        {"time": EPOCH + timedelta(milliseconds=time_ms), "intersection": intersection}
        | ({} if own.keys() & {"counts", "occupancy"} else {"counts": {}})
        | own
        for (time_ms, intersection), own in sorted(found.items())
    ]

"""Live readings in, closed ticks out. The binner reads no clock and does no I/O."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pydantic_core import from_json, to_json

from ..limits import AHEAD, MAX_AHEAD_S, MAX_SITE_APPROACHES, OUT_OF_RANGE, SITE_FULL, TIME_RANGE_MS
from ..schemas import Reading
from ..site import MIN_TICK_S, Site
from ..ticks import Approach
from .bins import Bins
from .cadence import MAX_UNDECIDED, Cadence, infer_cadence
from .stamped import EPOCH, MILLISECOND, Layout, Stamped
from .tally import Binned, Tally


class Binner:
    """Call `add` with readings, `advance` about once a second, and `flush` when the feed ends."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._tally = Tally()
        self._layout = Layout()
        self._bins = None if site.tick_s is None else Bins(site, site.tick_s, self._tally)
        self._waiting: list[Stamped] = []  # for the tick to be known
        self._seconds: set[int] = set()  # in which those readings fall
        self._last_arrival = -math.inf
        self._names: dict[str, set[str]] = {}  # of each intersection's approaches
        self._room = MAX_SITE_APPROACHES

    @property
    def site(self) -> Site:
        """Its `tick_s` is None until the earliest readings have shown their cadence."""
        return self._site

    @property
    def undecided(self) -> int:
        """How many readings are not counted yet, since they wait for the tick or for witnesses."""
        held = self._bins.held.readings if self._bins else []
        return len(self._waiting) + sum(reading[4] for reading in held)

    def expect(self, approaches: Iterable[Approach]) -> None:
        """Count the approaches that the site had before this binner towards its limit."""
        for intersection, name in approaches:
            self._names.setdefault(intersection, set()).add(name)
        self._room = MAX_SITE_APPROACHES - sum(map(len, self._names.values()))

    def add(self, readings: Sequence[Reading], *, arrival: float) -> Binned:
        """Take readings that came at `arrival`, in epoch seconds."""
        take = self._bins.take if self._bins else self._waiting.append
        waiting = len(self._waiting)
        earliest_ms, latest_ms = TIME_RANGE_MS
        if not self._site.simulated:
            latest_ms = min(latest_ms, int(1000 * (arrival + MAX_AHEAD_S)))
        for reading in readings:
            time_ms = (reading["time"] - EPOCH) // MILLISECOND
            intersection, queues = reading["intersection"], reading["queues"]
            names = self._names.get(intersection)
            if not earliest_ms <= time_ms <= latest_ms:
                possible = TIME_RANGE_MS[0] <= time_ms <= TIME_RANGE_MS[1]
                self._reject(reading, AHEAD if possible else OUT_OF_RANGE)
            elif (names and names.issuperset(queues)) or self._admit(reading):
                take((time_ms, intersection, queues, arrival, True))
                self._last_arrival = arrival
        seconds = {reading[0] // 1000 for reading in self._waiting[waiting:]}
        if len(self._waiting) > MAX_UNDECIDED:
            cadence = self._cadence()
            self._settle(cadence.tick_s if cadence else MIN_TICK_S)
        elif not seconds <= self._seconds:
            self._seconds |= seconds
            cadence = self._cadence()
            if cadence and not cadence.patience_s(self._site.lateness_s):
                self._settle(cadence.tick_s)
        return self._result()

    def due(self, now: float) -> bool:
        """Whether `advance` has anything to do."""
        if self._bins:
            return self._bins.due(now, self._last_arrival)
        return self._overdue_tick_s(now) is not None

    def advance(self, now: float) -> Binned:
        """Close the ticks that have waited long enough, though no later reading has come.

        An interval's tick closes one lateness after its readings arrived. Any tick closes once the
        feed has fallen silent, except those that a fast clock has opened in the future.
        """
        if not self._bins and (tick_s := self._overdue_tick_s(now)):
            self._settle(tick_s)
        if self._bins:
            self._bins.advance(now, self._last_arrival)
        return self._result()

    def flush(self) -> Binned:
        """Close every open tick, and reject the jumps that nobody confirmed.

        Readings go on waiting only if no approach has reported twice, so that the tick is unknown.
        """
        if not self._bins and (cadence := self._cadence()):
            self._settle(cadence.tick_s)
        if self._bins:
            self._bins.flush()
        return self._result()

    def snapshot(self) -> bytes:
        """Everything that is open or waiting, as JSON."""
        bins = self._bins.state() if self._bins else None
        return to_json([self._site.tick_s, self._last_arrival, self._waiting, bins])

    @classmethod
    def restore(cls, site: Site, snapshot: bytes) -> "Binner":
        tick_s, last_arrival, waiting, bins = from_json(snapshot)
        binner = cls(replace(site, tick_s=tick_s))
        binner._last_arrival = last_arrival
        binner._waiting = [tuple(reading) for reading in waiting]
        binner._seconds = {reading[0] // 1000 for reading in waiting}
        if binner._bins:
            binner._bins.load(bins)
        elif site.tick_s is not None:  # a recorded feed has fixed the tick in the meantime
            binner._settle(site.tick_s)
        return binner

    def _cadence(self) -> Cadence | None:
        return infer_cadence(Layout().rows(self._waiting))

    def _overdue_tick_s(self, now: float) -> int | None:
        """The tick, if no more readings are to be expected that could change it."""
        quiet_s, lateness_s = now - self._last_arrival, self._site.lateness_s
        if quiet_s < lateness_s or len(self._seconds) < 2 or not (cadence := self._cadence()):
            return None
        return cadence.tick_s if quiet_s >= cadence.patience_s(lateness_s) else None

    def _settle(self, tick_s: int) -> None:
        self._site = replace(self._site, tick_s=tick_s)
        self._bins = Bins(self._site, tick_s, self._tally)
        for reading in self._waiting:
            self._bins.take(reading)
        self._waiting, self._seconds = [], set()

    def _admit(self, reading: Reading) -> bool:
        """Make room for new approaches, so that ids made up for each reading cannot fill memory."""
        names = self._names.get(reading["intersection"], set())
        new = reading["queues"].keys() - names
        if new and len(new) > self._room:
            self._reject(reading, SITE_FULL)
            return False
        if new:
            self._room -= len(new)
            self._names[reading["intersection"]] = names | new
        return True

    def _reject(self, reading: Reading, reason: str) -> None:
        self._tally.reject(reading["time"], reading["intersection"], reading["queues"], reason)

    def _result(self) -> Binned:
        ticks = None
        if self._bins and (closed := self._bins.pop_closed()):
            ticks = self._layout.rows(closed).without_repeats().fold(self._bins.tick_s)
        return self._tally.hand_over(ticks or None)

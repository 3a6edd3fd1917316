"""The open ticks of a live feed whose tick is known, and the fate of each reading."""

import math
from typing import Any

from ..limits import highest_plausible, why_implausible
from ..site import Site
from .jumps import UNCONFIRMED
from .stamped import EPOCH, MILLISECOND, Held, Queues, Stamped
from .tally import Tally
from .timing import Timing
from .watermark import Watermark

MAX_HELD = 50_000  # readings that wait for witnesses: twice the quorum of 100,000 intersections


class Bins:
    def __init__(self, site: Site, tick_s: int, tally: Tally) -> None:
        self.tick_s = tick_s
        self.held = Held()
        self._site = site
        self._tally = tally
        self._tick_ms = 1000 * tick_s
        self._highest = highest_plausible(site.measure, tick_s)
        self._timing = Timing(site, tick_s)
        self._mark = Watermark(self._timing)
        self._hold_s = self._timing.reach_ms / 1000
        self._open: dict[int, dict[tuple[int, str], Stamped]] = {}  # by tick, time, intersection
        self._arrivals: dict[int, float] = {}  # of each open tick's last accepted reading
        self._active: int | None = None  # counted once for each front that readings jump from

    def take(self, reading: Stamped) -> None:
        for value in reading[2].values():
            if value is not None and value > self._highest:
                reading = self._without_implausible(reading, value)
                if not reading[2]:
                    return
                break
        mark, reach_ms = self._mark, self._timing.reach_ms
        if mark.front_ms is None or reading[0] > mark.front_ms + reach_ms:
            if self.held.add(reading) and self.held.could_confirm(self._count_active()):
                self._judge(self._count_active())
            if self._held_too_long(reading[3]):
                self._expire(reading[3])
        else:
            self._place(reading)
            if self.held.earliest_ms <= mark.front_ms + reach_ms:
                self._judge(self._count_active())

    def due(self, now: float, last_arrival: float) -> bool:
        opening = self._mark.front_ms is None and self._silent(now, last_arrival)
        return (
            (opening and bool(self.held.readings))
            or self._held_too_long(now)
            or self._overdue(now, last_arrival) is not None
        )

    def advance(self, now: float, last_arrival: float) -> None:
        if self._mark.front_ms is None and self._silent(now, last_arrival):
            self._judge(0, final=True)
            self._drop_held(len(self.held.readings))
        if self._held_too_long(now):
            self._expire(now)
        if (tick := self._overdue(now, last_arrival)) is not None:
            self._mark.close_through(tick)

    def flush(self) -> None:
        self._judge(self._count_active(), final=True)
        self._drop_held(len(self.held.readings))
        if self._open:
            self._mark.close_through(max(self._open))

    def pop_closed(self) -> list[Stamped]:
        """The readings of the ticks that have closed."""
        closed = self._mark.closed
        readings: list[Stamped] = []
        for tick in sorted(t for t in self._open if closed is not None and t <= closed):
            del self._arrivals[tick]
            readings += self._open.pop(tick).values()
        return readings

    def state(self) -> list[Any]:
        placed = [reading for tick in self._open.values() for reading in tick.values()]
        return [self._mark.state(), placed, list(self._arrivals.items()), self.held.readings]

    def load(self, state: list[Any]) -> None:
        mark, placed, arrivals, held = state
        self._mark.load(mark)
        for reading in map(tuple, placed):
            self._open.setdefault(reading[0] // self._tick_ms, {})[reading[:2]] = reading
        self._arrivals = dict(arrivals)
        self.held = Held([tuple(reading) for reading in held])

    def _place(self, reading: Stamped) -> None:
        """Put a believed reading into its tick."""
        time_ms, intersection, queues, arrival, uncounted = reading
        number = time_ms // self._tick_ms
        closed = self._mark.closed
        if closed is not None and number <= closed:
            self._tally.late += uncounted
            return
        tick = self._open.get(number)
        if tick is None:
            tick = self._open[number] = {}
        earlier = tick.get((time_ms, intersection))
        if earlier is None:
            tick[time_ms, intersection] = reading
        else:
            merged = _larger_of(earlier[2], queues)
            tick[time_ms, intersection] = (time_ms, intersection, merged, arrival, False)
            if len(merged) == len(earlier[2]):
                self._tally.duplicate += uncounted
                return
        self._tally.accepted += uncounted
        self._arrivals[number] = arrival
        self._active = None
        self._mark.hear(intersection, time_ms, arrival)

    def _without_implausible(self, reading: Stamped, value: float) -> Stamped:
        """Count the reading as rejected, but keep its sound approaches, as a file's rows are."""
        time_ms, intersection, queues, arrival, _ = reading
        self._reject(reading, why_implausible(value, self._site.measure, self.tick_s))
        sound = {name: v for name, v in queues.items() if v is None or v <= self._highest}
        return time_ms, intersection, sound, arrival, False

    def _count_active(self) -> int:
        if self._active is None:
            self._active = self._mark.active()
        return self._active

    def _judge(self, active: int, *, final: bool = False) -> None:
        """Place the held readings that are confirmed, and reject those that time has passed by."""
        if not self.held.readings:
            return
        front_ms = self._mark.front_ms
        believed = self.held.believed(self._site, front_ms=front_ms, active=active, final=final)
        if not believed:
            return
        readings, self.held = self.held.readings, Held()
        newest_ms = max(believed)
        for reading in sorted(readings, key=lambda reading: reading[0]):
            if reading[0] in believed:
                self._place(reading)
            elif reading[0] < newest_ms:
                self._reject(reading, UNCONFIRMED)
        self.held = Held([reading for reading in readings if reading[0] > newest_ms])

    def _held_too_long(self, now: float) -> bool:
        held = self.held.readings
        return bool(held) and (len(held) > MAX_HELD or now - held[0][3] > self._hold_s)

    def _expire(self, now: float) -> None:
        """Judge again without the intersections that have stayed away, then give up the oldest."""
        self._judge(self._mark.active(heard_since=now - self._hold_s))
        held = self.held.readings
        stale = sum(now - reading[3] > self._hold_s for reading in held)
        self._drop_held(max(stale, len(held) // 2 if len(held) > MAX_HELD else 0))

    def _drop_held(self, count: int) -> None:
        for reading in self.held.readings[:count]:
            self._reject(reading, UNCONFIRMED)
        self.held = Held(self.held.readings[count:])

    def _reject(self, reading: Stamped, reason: str) -> None:
        time_ms, intersection, queues, _, uncounted = reading
        if uncounted:
            self._tally.reject(EPOCH + time_ms * MILLISECOND, intersection, queues, reason)

    def _silent(self, now: float, last_arrival: float) -> bool:
        return now - last_arrival >= self._timing.silence_s

    def _overdue(self, now: float, last_arrival: float) -> int | None:
        """The newest open tick that should wait no longer."""
        reached_ms = self._mark.reached_ms or 0
        if self._silent(now, last_arrival):
            limit_ms = math.inf if self._site.simulated else max(reached_ms, 1000 * now)
            return max((t for t in self._open if t * self._tick_ms <= limit_ms), default=None)
        if self._site.measure.is_queue:
            return None
        overdue = None
        for tick, arrival in sorted(self._arrivals.items()):
            if tick * self._tick_ms > reached_ms or now - arrival < self._site.lateness_s:
                break
            # Readings that come before their interval is over are samples, and more may follow.
            end_s = (tick + 1) * self.tick_s
            if not self._site.simulated and now < end_s + self._site.lateness_s:
                break
            overdue = tick
        return overdue


def _larger_of(one: Queues, other: Queues) -> Queues:
    merged = dict(one)
    for name, value in other.items():
        kept = merged.get(name)
        if kept is None or (value is not None and value > kept):
            merged[name] = value
    return merged

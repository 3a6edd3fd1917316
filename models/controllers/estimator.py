"""From controllers' events, in batches of any size, to each approach's readings."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..measures import PLAN, UNCLEARED, Measure
from ..timeline import EARLIEST
from . import events
from .channel import Channel
from .layout import Movement, Wiring, default_tick_s, movements
from .state import CONTROLLER, LOOP, MOVEMENT, Table, compiled, grown, records
from .words import FAULTS, OFF

QUIET_S = 300  # a signal that rests in green at night may log nothing for so long
MAX_DEVICES = 50_000  # without a configuration; a large state has a quarter as many signals
WITHHELD_S = 7200  # a loop that stays on for longer is stuck


class Estimates(NamedTuple):
    """Of one measure. A plan is a column of its intersection, with the value 1."""

    times_ms: Ints
    columns: Ints
    values: Floats
    approaches: Sequence[tuple[str, str]]


class Taken(NamedTuple):
    estimates: dict[str, Estimates]
    repeated: int
    late: int
    """Events from before the tick that is open at their controller."""


@dataclass
class Estimator:
    """A controller's tick closes with its first event of a later one. So the readings do not depend
    on how its events are cut into batches, as long as the batches come in order.
    """

    tick_s: int
    channels: list[Channel]
    configured: bool
    """If not, each channel joins as an approach when it is first heard."""
    devices: list[str] = field(default_factory=list)
    controllers: Table | None = None
    movements: Table | None = None
    loops: Table | None = None
    waiting: Ints = field(default_factory=lambda: np.zeros((3, 0), np.int64))
    """The device, time and word of each event of an open tick."""
    withheld: Table = field(default_factory=lambda: np.zeros((0, 3)))
    """The start, approach and occupancy of the ticks in which a loop may have lost its "off"."""

    @classmethod
    def start(cls, channels: Sequence[Channel], tick_s: int | None) -> "Estimator":
        estimator = cls(tick_s or default_tick_s(channels), [*channels], bool(channels))
        estimator.devices += dict.fromkeys(channel.device for channel in channels)
        return estimator

    def number(self, devices: Iterable[str]) -> Ints:
        """-1 for one that the configuration lacks, or for which there is no room."""
        known = {device: n for n, device in enumerate(self.devices)}
        if not self.configured:
            new = sorted({*devices} - known.keys())[: MAX_DEVICES - len(known)]
            known |= {device: len(known) + n for n, device in enumerate(new)}
            if len(known) > len(self.devices):
                self.devices = [*known]
                self.__dict__.pop("_layout", None)
        return np.array([known.get(device, -1) for device in devices], np.int64)

    def take(self, devices: Ints, times_ms: Ints, words: Ints, *, last: bool = False) -> Taken:
        """A word is an event's parameter × 256 + its code. With `last`, open ticks close too."""
        tick_ms, log = 1000 * self.tick_s, np.array([devices, times_ms, words])
        log = np.c_[self.waiting, log[:, (timely := self.timely(log))]]
        log = log[:, np.lexsort(log[::-1])]
        first = np.diff(log, prepend=-1).any(0)
        log, until_ms = log[:, first], np.full(len(self.devices), EARLIEST)
        until_ms[log[0]] = (log[1] // tick_ms + last) * tick_ms  # the latest of each stays
        closed = log[1] < until_ms[log[0]]
        self.waiting, log = log[:, ~closed], log[:, closed]
        self.discover(log)
        estimates = self._estimate(log, until_ms) if self.channels else {}
        return Taken(estimates, int((~first).sum()), int((~timely).sum()))

    def timely(self, log: Ints, slack_s: int = 0) -> Mask:
        """Which events lie in their controller's open tick, or later."""
        self.controllers = grown(self.controllers, len(self.devices), CONTROLLER)
        opened_s = records(self.controllers, CONTROLLER)["tick_end"][log[0]] - self.tick_s
        timely: Mask = log[1] >= 1000 * (opened_s - slack_s)
        return timely

    def resumed(self, earlier: "Estimator") -> "Estimator":
        """A copy with today's devices and channels, which remembers only what `earlier` does."""
        twin = copy(self)
        twin.channels, twin._layout = [*self.channels], self._layout
        twin.controllers, twin.movements = copy(earlier.controllers), copy(earlier.movements)
        twin.loops, twin.waiting, twin.withheld = (
            copy(earlier.loops),
            earlier.waiting,
            earlier.withheld,
        )
        return twin

    def adopt(self, twin: "Estimator", devices: Mask) -> None:
        """Remember of some devices what a `resumed` copy does, which has come as far with them."""
        _, wiring, _, approach_of = self._layout
        moved = np.zeros(len(approach_of), bool)
        moved[wiring.by_device] = devices.repeat(np.diff(wiring.first_movement))

        def mixed(
            own: Table | None, theirs: Table | None, rows: Mask, kind: np.dtype[np.void]
        ) -> Table:
            return np.where(
                rows[:, None], grown(theirs, len(rows), kind), grown(own, len(rows), kind)
            )

        self.controllers = mixed(self.controllers, twin.controllers, devices, CONTROLLER)
        self.movements = mixed(self.movements, twin.movements, moved, MOVEMENT)
        self.loops = mixed(self.loops, twin.loops, moved[wiring.movement], LOOP)
        own, theirs = (np.isin(one.withheld[:, 1], approach_of[moved]) for one in (self, twin))
        self.withheld = np.r_[self.withheld[~own], twin.withheld[theirs]]

    @cached_property
    def _layout(self) -> tuple[list[Movement], Wiring, list[tuple[str, str]], Ints]:
        """The movements, their wiring, the approaches, and the approach of each movement."""
        found, approaches = movements(self.channels), dict[tuple[str, str], int]()
        own = [approaches.setdefault(one.channels[0].place, len(approaches)) for one in found]
        return found, Wiring.of(found, self.devices), [*approaches], np.array(own, np.int64)

    def discover(self, log: Ints) -> None:
        """Without a configuration, let the channels that are new in a log join."""
        if self.configured:
            return
        devices, _, words = log[:, np.isin(log[2] & 255, range(OFF, FAULTS[-1] + 1))]
        new = np.setdiff1d(devices << 16 | words >> 8, self._layout[1].keys).tolist()
        self.channels += [Channel.alone(self.devices[key >> 16], key & 65535) for key in new]
        if new:
            del self._layout

    def _estimate(self, log: Ints, until_ms: Ints) -> dict[str, Estimates]:
        found, wiring, approaches, approach_of = self._layout
        self.movements = grown(self.movements, len(found), MOVEMENT)
        self.loops = grown(self.loops, len(wiring.keys), LOOP)
        state = (
            records(grown(self.controllers, 0, CONTROLLER), CONTROLLER),
            records(self.movements, MOVEMENT),
            records(self.loops, LOOP),
        )
        quiet_s = max(self.tick_s, QUIET_S * self.configured)
        log = np.ascontiguousarray(log)
        rows = events.follow(state, wiring, log, until_ms, (self.tick_s, quiet_s))
        if not self.configured:  # a channel is measured from its first event
            rows = rows[~np.isnan(rows[:, events.OCCUPANCY]) | (rows[:, events.REFUTED] > 0)]
        rows[:, events.WHICH] = approach_of[rows[:, events.WHICH].astype(np.int64)]
        rows = _merged(rows) if len(approaches) < len(found) else rows
        columns = {
            Measure.QUEUE_M: rows[:, [events.START, events.WHICH, events.QUEUE_M]],
            Measure.COUNT: rows[:, [events.START, events.WHICH, events.COUNT]],
            Measure.OCCUPANCY: self._believed(rows, len(approaches)),
            UNCLEARED: rows[:, [events.START, events.WHICH, events.UNCLEARED]],
        }
        estimates = {str(name): _estimates(own, approaches) for name, own in columns.items()}
        estimates[PLAN] = _plans(rows, approaches)
        return {name: own for name, own in estimates.items() if len(own.values)}

    def _believed(self, rows: Table, width: int) -> Table:
        """The occupancy that is beyond doubt by now."""
        earlier = np.c_[self.withheld, np.ones(len(self.withheld)), np.zeros(len(self.withheld))]
        wanted = [events.START, events.WHICH, events.OCCUPANCY, events.DOUBTED, events.REFUTED]
        rows = np.r_[earlier, rows[:, wanted]]
        fates = _fates(rows, width)
        self.withheld = rows[fates == _WITHHELD, :3]
        believed: Table = rows[fates == _BELIEVED, :3]
        return believed


_WITHHELD, _BELIEVED, _DROPPED = range(3)


@compiled
def _fates(rows: Table, width: int) -> Ints:
    """A doubted tick waits for its loop's next event: an "off" bears it out, an "on" does not."""
    fates, fate = np.full(len(rows), _BELIEVED), np.full(width, _WITHHELD)
    settled_at = np.zeros(width)
    for row in range(len(rows) - 1, -1, -1):
        start, approach = rows[row, 0], int(rows[row, 1])
        doubted, refuted = rows[row, 3], rows[row, 4]
        if not doubted or not settled_at[approach]:
            settled_at[approach] = start
        if doubted:
            stuck = settled_at[approach] - start > WITHHELD_S
            fates[row] = _DROPPED if stuck else fate[approach]
        if refuted or not doubted:
            fate[approach] = _DROPPED if refuted else _BELIEVED
    return fates


def _merged(rows: Table) -> Table:
    """One row for the movements of an approach."""
    if not len(rows):
        return rows
    rows = rows[np.lexsort((rows[:, events.WHICH], rows[:, events.START]))]
    firsts = np.flatnonzero(np.diff(rows[:, : events.WHICH + 1], axis=0, prepend=-1).any(1))
    merged: Table = np.fmax.reduceat(rows, firsts)
    merged[:, events.COUNT] = np.add.reduceat(rows[:, events.COUNT], firsts)
    for column in events.OCCUPANCY, events.UNCLEARED:
        total = np.add.reduceat(np.nan_to_num(rows[:, column]), firsts)
        known = np.add.reduceat(~np.isnan(rows[:, column]), firsts, dtype=np.int64)
        parts = np.maximum(known, 1) if column == events.OCCUPANCY else 1
        merged[:, column] = np.where(known, total / parts, np.nan)
    return merged


def _estimates(rows: Table, approaches: Sequence[tuple[str, str]]) -> Estimates:
    """From the start, approach and value of each row."""
    starts, which, values = rows[~np.isnan(rows[:, 2])].T
    used = np.bincount(which := which.astype(np.int64), minlength=len(approaches)) > 0
    named = [approaches[n] for n in np.flatnonzero(used).tolist()]
    times_ms = 1000 * starts.astype(np.int64)
    return Estimates(
        times_ms, (used.cumsum() - 1)[which], values.round(2).astype(np.float32), named
    )


def _plans(rows: Table, approaches: Sequence[tuple[str, str]]) -> Estimates:
    rows = rows[rows[:, events.PLAN] > 0]
    starts, which, plans = rows[:, [events.START, events.WHICH, events.PLAN]].T
    pairs, columns = np.unique(
        which.astype(np.int64) << 17 | plans.astype(np.int64), return_inverse=True
    )
    names = [(approaches[pair >> 17][0], str((pair & 131071) - 1)) for pair in pairs.tolist()]
    number = {name: n for n, name in enumerate(dict.fromkeys(names))}
    columns = np.array([number[name] for name in names], np.int64)[columns]
    mentions = np.unique(np.c_[starts, columns], axis=0)
    return _estimates(np.c_[mentions, np.ones(len(mentions))], [*number])

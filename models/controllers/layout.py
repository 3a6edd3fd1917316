"""Which detector channels make up which approach, and what each of them is good for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .channel import ADVANCE, OTHER, PRESENCE, STOP_BAR, Channel

QUEUE_TICK_S, TICK_S = 10, 60  # without queues, a shorter tick shows little but the signal's phase


# What a loop does for its movement, as bits.
COUNTS, OCCUPIES, ARRIVALS, DEPARTURES, HEADS, CLEARS = (1 << n for n in range(6))


@dataclass(frozen=True)
class Movement:
    """The lanes of an approach that one phase serves."""

    channels: tuple[Channel, ...]

    def of(self, *functions: str) -> list[Channel]:
        """Those with the first of these functions that any has."""
        groups = ([c for c in self.channels if c.function == function] for function in functions)
        return next(filter(None, groups), [])

    @property
    def distance_m(self) -> float:
        """Of its advance loops; 0 if it has none, or their distance is not known."""
        distances = [channel.distance_m or 0 for channel in self.advance]
        return fmean(distances) if distances and self.channels[0].phase else 0

    @property
    def advance(self) -> list[Channel]:
        """The farthest row of them: a nearer one would count each vehicle again."""
        loops = self.of(ADVANCE)
        farthest = max((channel.distance_m or 0 for channel in loops), default=0)
        return [channel for channel in loops if (channel.distance_m or 0) >= 0.85 * farthest]

    def roles(self) -> Iterator[int]:
        """Of each channel."""
        doing = {
            COUNTS: self.of(STOP_BAR) or self.advance or self.of(PRESENCE, OTHER),
            OCCUPIES: self.of(PRESENCE, STOP_BAR) or self.advance or self.of(OTHER),
            ARRIVALS: self.advance,
            DEPARTURES: self.of(STOP_BAR),
            HEADS: self.of(PRESENCE, STOP_BAR),
            CLEARS: self.of(PRESENCE) if self.channels[0].phase else [],
        }
        for channel in self.channels:
            yield sum(role for role, channels in doing.items() if channel in channels)


def movements(channels: Iterable[Channel]) -> list[Movement]:
    """In the order of their first channels."""
    groups = defaultdict(list)
    for channel in channels:
        groups[channel.device, channel.place, channel.phase].append(channel)
    return [Movement(tuple(group)) for group in groups.values()]


def default_tick_s(channels: Iterable[Channel]) -> int:
    return QUEUE_TICK_S if gives_queues(channels) else TICK_S


def gives_queues(channels: Iterable[Channel]) -> bool:
    return any(movement.distance_m for movement in movements(channels))


class Wiring(NamedTuple):
    """A layout as numbers. A loop is a channel in one movement; each movement's stand together."""

    keys: Ints  # (loop,) sorted: its device and channel
    by_key: Ints  # (loop,) the loop with each key
    roles: Ints  # (loop,)
    movement: Ints  # (loop,)
    first_loop: Ints  # (movement + 1,)
    phase: Ints  # (movement,)
    distance_m: Ints  # (movement,)
    by_device: Ints  # (movement,) sorted by their devices
    first_movement: Ints  # (device + 1,) in `by_device`

    @classmethod
    def of(cls, found: Sequence[Movement], devices: Sequence[str]) -> "Wiring":
        number = {device: n for n, device in enumerate(devices)}
        loops = [channel for movement in found for channel in movement.channels]
        keys = np.array([number[loop.device] << 16 | loop.number for loop in loops], np.int64)
        sizes = np.array([len(movement.channels) for movement in found], np.int64)
        owner = np.array([number[movement.channels[0].device] for movement in found], np.int64)
        roles = np.array([role for movement in found for role in movement.roles()], np.int64)
        counting = dict[tuple[str | int, ...], int]()  # a shared lane serves two phases
        for n in np.flatnonzero(roles & COUNTS).tolist():
            if counting.setdefault((*loops[n].input, *loops[n].place), n) != n:
                roles[n] &= ~COUNTS
        return cls(
            np.sort(keys),
            np.argsort(keys, kind="stable"),
            roles,
            np.repeat(np.arange(len(found)), sizes),
            np.r_[0, sizes.cumsum()],
            np.array([movement.channels[0].phase for movement in found], np.int64),
            np.array([round(movement.distance_m) for movement in found], np.int64),
            np.argsort(owner, kind="stable"),
            np.r_[0, np.bincount(owner, minlength=len(devices)).cumsum()],
        )

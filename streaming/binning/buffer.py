"""The believed readings: those of open ticks, and the latest of the others.

They wait in the store, so a backlog of any size needs no memory. Keeping some beyond their tick
lets a late reading be put exactly where it would have gone.
"""

from collections import defaultdict
from functools import partial
from itertools import groupby, pairwise

import numpy as np

from ...models.arrays import Ints, Mask
from ..site import MIN_TICK_S
from ..store.readings import ReadingStore
from .columns import SAMPLE, Records, distinct
from .measurements import run_bounds

SLOT_MS = 1000 * MIN_TICK_S
FULL_BYTES = 2**24  # wait in memory for the next commit
KEPT_SAMPLES, KEPT_PER_COLUMN = 2_000_000, 64  # whichever is more: ten minutes of the shortest tick


def keys_of(samples: Records) -> Ints:
    """The same for two samples only if their time and column are."""
    keys: Ints = samples["time_ms"] << 22 | samples["column"]
    return keys


class Buffer:
    """Writes nothing until `save`, since the first write locks operators out until the commit."""

    def __init__(self, stored: ReadingStore) -> None:
        self._stored = stored
        self._fresh: dict[int, bytearray] = defaultdict(bytearray)  # by slot
        self._fresh_bytes = 0
        self._withdrawn: dict[int, Ints] = {}  # by slot, the keys that the store still has

    @property
    def full(self) -> bool:
        return self._fresh_bytes > FULL_BYTES

    def put(self, samples: Records) -> None:
        slots = samples["time_ms"] // SLOT_MS
        order = slots.argsort(kind="stable")
        slots, packed = slots[order], samples.take(order).view(np.uint8).data
        bounds = run_bounds(slots)
        spans = pairwise((bounds * SAMPLE.itemsize).tolist())
        for slot, (start, stop) in zip(slots[bounds[:-1]].tolist(), spans, strict=True):
            self._fresh[slot] += packed[start:stop]
        self._fresh_bytes += samples.nbytes

    def withdraw(self, samples: Records) -> None:
        """Drop those with the same times and columns."""
        slots, keys = samples["time_ms"] // SLOT_MS, keys_of(samples)
        for slot in distinct(slots).tolist():
            own = keys[slots == slot]
            self._withdrawn[slot] = np.append(self._withdrawn.get(slot, own[:0]), own)
            if slot in self._fresh:
                self._fresh[slot] = bytearray(_without_keys(own, bytes(self._fresh[slot])))

    def within(self, starts_ms: Ints, stops_ms: Ints) -> Records:
        """The samples of some periods, in order of their starts, and of the slots they cut."""
        firsts, lasts = starts_ms // SLOT_MS, np.maximum.accumulate((stops_ms - 1) // SLOT_MS)
        apart = np.concatenate(([True], firsts[1:] > lasts[:-1] + 1))
        firsts, lasts = firsts[apart], lasts[np.roll(apart, -1)]
        parts = [
            part
            for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
            for part in self._stored.between(first, last)
        ]
        if self._withdrawn:
            parts = [_without_keys(np.concatenate([*self._withdrawn.values()]), b"".join(parts))]
        slots = np.array([*self._fresh], np.int64)
        period = firsts.searchsorted(slots, "right") - 1
        wanted = np.sort(slots[(period >= 0) & (slots <= lasts[period])])
        return np.frombuffer(b"".join([*parts, *map(self._fresh.__getitem__, wanted)]), SAMPLE)

    def holds(self, samples: Records) -> Mask:
        times_ms = distinct(samples["time_ms"]).astype(np.int64)
        return np.isin(keys_of(samples), keys_of(self.within(times_ms, times_ms + 1)))

    def save(self, *, open_from_ms: int, row_ms: int, columns: int) -> None:
        for slot, keys in self._withdrawn.items():
            self._stored.sift(range(slot, slot + 1), partial(_without_keys, keys))
        self._withdrawn = {}
        self._stored.add(sorted(item for item in self._fresh.items() if item[1]))
        self._fresh, self._fresh_bytes = defaultdict(bytearray), 0
        kept_bytes = SAMPLE.itemsize * max(KEPT_SAMPLES, KEPT_PER_COLUMN * columns)
        slots = row_ms // SLOT_MS
        before_slot = open_from_ms // row_ms * slots
        old = self._stored.forget(before_slot=before_slot, keep_bytes=kept_bytes)
        # A column's row goes as a whole, so that what is left never overlaps what history has.
        for row, parts in groupby(old, lambda part: part[0] // slots):
            gone = np.zeros(columns, np.bool_)
            for _, packed in parts:
                gone[np.frombuffer(packed, SAMPLE)["column"]] = True
            self._stored.sift(range(row * slots, (row + 1) * slots), partial(_without, gone))


def _without_keys(keys: Ints, packed: bytes) -> bytes:
    samples = np.frombuffer(packed, SAMPLE)
    return samples.compress(~np.isin(keys_of(samples), keys)).tobytes()


def _without(columns: Mask, packed: bytes) -> bytes:
    samples = np.frombuffer(packed, SAMPLE)
    return samples.compress(~columns[samples["column"]]).tobytes()

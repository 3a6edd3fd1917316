"""What a stored binner needs when the site's ids or its tick change."""

from collections.abc import Callable

import numpy as np

from ...models.renumbering import GONE
from ...models.timeline import LATEST
from ..site import DAY_S
from ..store import Store
from ..store.readings import ReadingStore
from ..ticks import Approach, Column
from .binner import BinnerState
from .buffer import SLOT_MS
from .columns import MEASURES, SAMPLE, ColumnIndex, Readings, Records, grown
from .late import StaleRows, StandIns
from .timing import NEVER_MS, Timing
from .watermark import OPEN_TICK, unheard_sender
from .wrong_clocks import UNHEARD_CLOCK


def rename_live(store: Store, new_id: Callable[[Approach, str], Approach]) -> None:
    def renamed(column: Column) -> Column:
        return Column(*new_id(Approach(*column[:2]), column.measure), column.measure)

    _give_ids(store, [*map(renamed, ReadingStore(store).columns())])


def forget_live(store: Store) -> None:
    """The columns that history has not, and that have been silent for a day."""
    columns, state = ReadingStore(store).columns(), store.load(BinnerState)
    if not state or state.unconfirmed.front_ms is None:
        return
    known = {Column(*a, measure) for measure in store.measures() for a in store.approaches(measure)}
    kept = (
        grown(state.newest_ms, len(columns), NEVER_MS) > state.unconfirmed.front_ms - 1000 * DAY_S
    )
    kept |= [column in known for column in columns]
    kept[(state.opening.waiting + state.unconfirmed.held).samples["column"]] = True
    senders = {column.intersection for column, keep in zip(columns, kept, strict=True) if keep}
    kept |= [not column.measure and column.intersection in senders for column in columns]
    if not kept.all():
        _give_ids(
            store, [column if keep else None for column, keep in zip(columns, kept, strict=True)]
        )


def retime_live(store: Store, tick_s: int, closed: int | None, again_s: int) -> dict[str, int]:
    """Ticks after `closed` are open, and history is to be written again from `again_s` on.

    Returns since when, from that time on, the buffer has each measure's readings.
    """
    if not (state := store.load(BinnerState)):
        return {}
    mark, site, stored = state.watermark, store.site(), ReadingStore(store)
    old_s, index = site.tick_s or 0, ColumnIndex(stored.columns(), site.measure)
    if closed is None and mark.closed is not None:
        closed = (mark.closed + 1) * old_s // tick_s - 1
    samples = np.frombuffer(b"".join(stored.between(1000 * again_s // SLOT_MS, LATEST)), SAMPLE)
    samples = samples.compress(samples["time_ms"] >= 1000 * again_s)
    times_s = {m: samples["time_ms"][index.of(m)[samples["column"]]] // 1000 for m in MEASURES}
    first, numbers = -(2**40) if closed is None else closed + 1, times_s[site.measure] // tick_s
    were = np.maximum(mark.open["number"] * old_s // tick_s, first)
    numbers, counts = np.unique(np.r_[numbers[numbers >= first], were], return_counts=True)
    ticks = np.zeros(len(numbers), OPEN_TICK)
    ticks["number"], ticks["samples"], ticks["heard"] = numbers, counts, mark.last_arrival
    for name in ("accepted", "duplicate"):
        np.add.at(ticks[name], numbers.searchsorted(were), mark.open[name])
    mark.open, mark.closed = ticks, closed
    mark.off_grid = bool((samples["time_ms"] % (1000 * tick_s)).any())
    state.stand_ins, state.stale = StandIns(), StaleRows()
    state.stale.mark(samples, Timing(site, tick_s))
    store.save(state)
    return {measure: int(own.min()) for measure, own in times_s.items() if len(own)}


def _give_ids(store: Store, ids: list[Column | None]) -> None:
    """None drops a column, and two with the same id are joined."""
    if not (state := store.load(BinnerState)):
        return
    stored, measure = ReadingStore(store), store.site().measure
    before, after = ColumnIndex(stored.columns(), measure), ColumnIndex(filter(None, ids), measure)
    number = {column: n for n, column in enumerate(after.columns)}
    target = np.array([number[id_] if id_ else GONE for id_ in ids], np.int32)
    senders = np.where(target == GONE, GONE, after.sender[target])[before.measure < 0]

    def moved(samples: Records) -> Records:
        samples = samples.compress(target[samples["column"]] != GONE)
        samples["column"] = target[samples["column"]]
        return samples

    def held(readings: Readings) -> Readings:
        readings.records["sender"] = senders[readings.records["sender"]]
        return Readings(readings.records, moved(readings.samples))

    def by_sender(table: Records, blank: tuple[float, ...]) -> Records:
        new = grown(table[:0], len(after.senders), blank).copy()
        order = table["time_ms"].argsort()
        order = order[senders[order] != GONE]
        new[senders[order]] = table[order]
        return new

    stored.rewrite(after.columns, lambda packed: moved(np.frombuffer(packed, SAMPLE)).tobytes())
    old_ms, state.newest_ms = state.newest_ms, np.full(len(number), NEVER_MS)
    kept = np.flatnonzero(target[: len(old_ms)] != GONE)
    np.maximum.at(state.newest_ms, target[kept], old_ms[kept])
    state.opening.waiting, state.unconfirmed.held = map(
        held, (state.opening.waiting, state.unconfirmed.held)
    )
    state.stand_ins = StandIns(moved(state.stand_ins.late), moved(state.stand_ins.due))
    state.others, state.stale = moved(state.others), state.stale.renumbered(target)
    mark, clocks = state.watermark, state.clocks
    mark.senders = by_sender(mark.senders, unheard_sender(store.site().tick_s or 0))
    clocks.clocks = by_sender(clocks.clocks, UNHEARD_CLOCK)
    store.save(state)

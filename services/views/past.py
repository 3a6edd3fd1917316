"""Looking up the timelines and history around one time."""

from collections.abc import Sequence

import numpy as np

from ...models.arrays import Floats
from ...models.modes.transitions import Stay
from ...models.modes.verdicts import VERDICT_NAMES
from ...models.rows import VALUE
from ...streaming.store import Store
from ...streaming.store.history import History
from .snapshot import Snapshot


def timeline(snapshot: Snapshot, scope: str) -> list[Stay]:
    """What was announced for an area; before the first announcement, what `learn` found."""
    announced = snapshot.announced(scope)
    area = snapshot.library.areas.get(scope) if snapshot.library else None
    first = announced[0].start if announced else None
    learned = [stay for stay in area.stays if first is None or stay.start < first] if area else []
    if learned and first is not None:
        # The first announcement comes a few ticks after the first reading. That is no gap.
        end = learned[-1].end or first
        end = first if first - end <= 2 * max(snapshot.site.tick_s or 0, 300) else end
        learned[-1] = learned[-1]._replace(end=end)
    # The library holds a sample of the history, so a gap in it need not be a gap in the data.
    return named(snapshot, [*(stay for stay in learned if stay.mode != "no_data"), *announced])


def named(snapshot: Snapshot, stays: Sequence[Stay]) -> list[Stay]:
    """In today's ids and names."""
    names = VERDICT_NAMES | dict(snapshot.names)
    return [s._replace(name=names.get(s.mode, s.name)) for s in snapshot.decisions.stays(stays)]


def values_at(store: Store, snapshot: Snapshot, time: int) -> Floats:
    """Each approach's mean in the row that ends at or just after `time`; NaN in a gap."""
    columns = np.arange(len(snapshot.values))
    history = History(store, snapshot.site.tick_s or 0)
    for span_s, starts in history.overlapping(time - 1, time) if len(columns) else ():
        rows = history.read(starts[:1], columns, span_s)
        values: Floats = rows.moments[0, VALUE]
        return values
    return np.full(len(columns), np.nan, np.float32)

"""Looking up the stored events and history around one time."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.modes.transitions import Stay
from ...models.modes.verdicts import VERDICT_NAMES
from ...models.rows import VALUE
from ...streaming.events import level_of
from ...streaming.store import Store
from ...streaming.store.history import History
from ...streaming.store.ledger import RARE, Ledger
from ...streaming.tracking.notices import BEGINNINGS, Notices
from .snapshot import Snapshot


def notices_at(store: Store, time: int, began: dict[str, int]) -> Notices:
    """What was open then. `began` has the start of each area's stay at that time."""
    notices = Notices()
    latest = (
        f"sequence IN (SELECT max(sequence) FROM events WHERE {RARE} AND type IN (?, ?)"
        " AND time <= ? GROUP BY level, scope, json_extract(details, '$.approach'))"
        " ORDER BY sequence"
    )
    for ending, beginning in BEGINNINGS.items():
        events = (event for _, event in Ledger(store).select(latest, beginning, ending, time))
        notices.note(e for e in events if e.type != "unusual_started" or e.scope in began)
    change = "level = ? AND time = ? AND scope = ? AND type = 'mode_changed'"
    for scope, start in began.items():
        notices.note(
            event for _, event in Ledger(store).select(change, level_of(scope), start, scope)
        )
    return notices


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


def stored_span(store: Store) -> tuple[int, int] | None:
    """From the start of the history to its end."""
    spans_s = [span_s for (span_s,) in store.sql.execute("SELECT DISTINCT span_s FROM history")]
    query = "SELECT {}(start) FROM history WHERE span_s = ?"
    firsts = [store.sql.execute(query.format("min"), (s,)).fetchone()[0] for s in spans_s]
    ends = [store.sql.execute(query.format("max"), (s,)).fetchone()[0] + s for s in spans_s]
    return (min(firsts), max(ends)) if spans_s else None


def row_starts(store: Store, start: int, end: int) -> Iterator[tuple[int, Ints]]:
    """Each length of row, with the starts of those rows that overlap the period."""
    for (span_s,) in store.sql.execute("SELECT DISTINCT span_s FROM history ORDER BY 1").fetchall():
        query = "SELECT start FROM history WHERE span_s = ? AND start > ? AND start < ? ORDER BY 1"
        if rows := store.sql.execute(query, (span_s, start - span_s, end)).fetchall():
            yield span_s, np.array(rows, np.int64).ravel()


def values_at(store: Store, snapshot: Snapshot, time: int) -> Floats:
    """Each approach's mean in the row that ends at or just after `time`; NaN in a gap."""
    columns = np.arange(len(snapshot.values))
    for span_s, starts in row_starts(store, time - 1, time) if len(columns) else ():
        rows = History(store, snapshot.site.tick_s or 0).read(starts[:1], columns, span_s)
        values: Floats = rows.moments[0, VALUE]
        return values
    return np.full(len(columns), np.nan, np.float32)

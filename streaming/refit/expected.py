"""Learning each measure's expected values from the latest weeks of history."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from ...models.arrays import Ints
from ...models.expected.learn import LEAST_DAYS, learn_expected
from ...models.features.moments import VALUE, Rows
from ..calendar import SiteCalendar
from ..engine.anomalies import ExpectedValues
from ..site import DAY_S
from ..store import Store
from ..store.history import CalmHistory
from ..ticks import Approach, ApproachIndex
from .other_measures import PART_CELLS, OtherHistory, Reliable
from .sample import pooled_values

DAYS = 28
MOST_CELLS = 10_000_000  # rows × approaches; learning holds about ten such arrays


def expected_values(
    store: Store, history: CalmHistory, starts: Ints, others: Mapping[str, Reliable]
) -> ExpectedValues:
    """`starts` are those of the rows that may be learned from."""
    site, span_s = store.site(), history.span_s
    sources: dict[str, tuple[Sequence[Approach], Callable[[Ints, Ints], Rows]]]
    sources = {m: (o.approaches, partial(OtherHistory(store).read, m)) for m, o in others.items()}
    sources[site.measure] = store.approaches(), partial(history.read, moments=VALUE + 1)
    # A very large site is reviewed by the hour, and only then learns from fewer days.
    widest = max(len(approaches) for approaches, _ in sources.values())
    days = max(min(DAYS, MOST_CELLS // (24 * widest)), LEAST_DAYS + 1)
    starts, size = starts[-max(1, days * DAY_S // span_s) :], max(1, PART_CELLS // widest)
    if len(starts) * span_s < LEAST_DAYS * DAY_S:
        return ExpectedValues()
    parts, learned = np.split(starts, range(size, len(starts), size)), {}
    for measure, (approaches, read) in sources.items():
        width = len(approaches)
        rows = pooled_values(
            (read(part, np.arange(width)) for part in parts),
            span_s=history.coarse_s,
            history_s=len(starts) * span_s,
            width=width,
            most_cells=MOST_CELLS * width // widest,
        )
        at, owner = SiteCalendar.of(site).locate(rows.start), ApproachIndex(approaches).owner
        if model := learn_expected(rows, at, owner, site.anomalies_a_day / len(sources)):
            learned[measure] = model
    return ExpectedValues(learned)

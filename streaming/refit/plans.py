"""Which plan was in force in history: as intersections reported it, or else by the timetable."""

from collections.abc import Sequence

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import Rows
from ...models.features.smoothing import RECENT_S
from ...models.measures import PLAN, Measure
from ...models.modes.plan_effects import PlanHistory
from ...models.plans.timetable import Timetable
from ...models.timeline import Stay
from ..calendar import SiteCalendar
from ..store import Store
from ..store.measured import MeasuredHistory
from .other_measures import PART_CELLS

UNNAMED = 0  # whatever ran before an intersection first named its plan


def plan_history(
    store: Store, rows: Rows, intersections: Sequence[str], announced: Sequence[Stay]
) -> PlanHistory | None:
    """Of the intersection of each column. None if plans cannot have left a mark in these rows.

    Counts tell of demand under any plan, and long rows do not show what came first.
    """
    site = store.site()
    if site.measure == Measure.COUNT or rows.span_s > 2 * RECENT_S:
        return None
    if PLAN in store.measures():
        plans, names = _reported(store, rows, intersections)
        ran = tuple(names[number - 1] for number in np.unique(plans) if number != UNNAMED)
        return PlanHistory(plans, ran, announced)
    if not (timetable := store.load(Timetable)):
        return None
    times = map(SiteCalendar.of(site).local, rows.start.tolist())
    plans = np.unique([*map(timetable.plan_at, times)], return_inverse=True)[1]
    return PlanHistory(np.broadcast_to(plans[:, None], rows.level.shape))


def _reported(store: Store, rows: Rows, intersections: Sequence[str]) -> tuple[Ints, list[str]]:
    """The plan that was named most in each row, and the names from 1. It holds until another is."""
    columns, history = store.approaches(PLAN), MeasuredHistory.of(store, PLAN)
    named: dict[str, list[int]] = {id_: [] for id_ in intersections}
    for column, (id_, _) in enumerate(columns):
        named.get(id_, []).append(column)
    names, numbers = np.unique([name for _, name in columns], return_inverse=True)
    plans = np.full((len(rows), len(named)), UNNAMED, np.int16)
    size = max(1, PART_CELLS // len(columns))
    for part in np.split(np.arange(len(rows)), range(size, len(rows), size)):
        mentions = history.read(rows.start[part], len(columns), rows.span_s).cells["readings"]
        for place, own in enumerate(named.values()):
            if own:
                most = 1 + numbers[own][mentions[:, own].argmax(1)]
                plans[part, place] = np.where(mentions[:, own].any(1), most, UNNAMED)
    said = np.where(plans != UNNAMED, np.arange(len(rows))[:, None], 0)
    plans = np.take_along_axis(plans, np.maximum.accumulate(said), 0)
    places = {id_: place for place, id_ in enumerate(named)}
    return plans[:, [places[id_] for id_ in intersections]], names.tolist()

"""What comes with an area's change of mode: why it changed, and what is advised."""

from typing import Any

import numpy as np

from ...models.modes.drivers import Earlier, drivers
from ...models.modes.library import AreaModes
from ...models.rows import VALUE
from ...models.running import Present
from ..events import Event
from ..roster import Roster


def explain(
    change: Event, area: AreaModes | None, present: Present, earlier: Earlier, roster: Roster
) -> dict[str, Any]:
    details: dict[str, Any] = {"drivers": []}
    if area is None:
        return details
    previous, entered = change.details["previous"], change.details["mode"]
    if previous and not {previous, entered} & {"learning", "no_data"}:
        row = int(np.searchsorted(present.rows.end, change.time))
        then, now = earlier(row), present.recent[row, VALUE]
        for column, *values in drivers(area, previous, entered, then, now):
            fields = "intersection", "approach", "before", "after", "typical"
            details["drivers"].append(
                dict(zip(fields, (*roster.approaches[column], *values), strict=True))
            )
    if plan := next((mode.plan for mode in area.modes if mode.id == entered), None):
        details["advisory"] = {"plan": plan.name, "expires_at": change.time + plan.valid_s}
    return details

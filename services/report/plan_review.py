"""The report's section on the centre's own timetable."""

from collections.abc import Sequence
from contextlib import suppress

from ...models.timeline import Stay
from ...streaming.errors import StateError
from ...streaming.store import Store
from ..views.plan_review import Review, review
from .period import Period


def plan_review(store: Store, period: Period, hindsight: Sequence[Stay]) -> Review | None:
    """None for a shift, and without a timetable or modes."""
    if not period.is_shift:
        with suppress(StateError):
            return review(store, period.start, period.end, hindsight=hindsight)
    return None

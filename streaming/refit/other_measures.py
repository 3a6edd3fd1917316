"""The history of the measures beside the site's own, and which of them modes can rely on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import Rows
from ...models.measures import BESIDE, RULES, history_span_s
from ..engine.other_measures import OtherBaselines, OtherMeasure
from ..site import DAY_S
from ..store import Store
from ..store.measured import GLANCE_ROWS, MeasuredHistory
from ..ticks import Approach
from .sample import RECENT_DAYS

PART_CELLS = 1_000_000  # rows × approaches that are read at once
NEARLY_ALL = 0.9  # of the rows


class Reliable(NamedTuple):
    approaches: list[Approach]
    """All that the measure has."""
    columns: Ints
    """Those that report most of the time."""
    starts: Ints
    """Of the rows that have the measure."""


class OtherHistory:
    def __init__(self, store: Store) -> None:
        self._store, self._site = store, store.site()
        self._span_s = history_span_s(self._site.tick_s or 1)
        self._baselines = (store.load(OtherBaselines) or OtherBaselines()).by_measure

    def reliable(self, starts: Ints) -> dict[str, Reliable]:
        """The measures that these rows have now, and nearly all along or at least for a week.

        Learning must leave out the rows without one, or its absence would become a mode. One that
        is slower than the rows would tell of each change long after it.
        """
        found, latest = {}, starts[starts > starts[-1] - DAY_S]
        for measure in sorted({*self._store.measures()} - {self._site.measure, *BESIDE}):
            own = np.intersect1d(starts, self._history(measure).starts(self._span_s))
            enough = min(NEARLY_ALL * len(starts), RECENT_DAYS * DAY_S / self._span_s)
            if len(own) >= enough and np.isin(latest, own).mean() >= NEARLY_ALL:
                approaches = self._store.approaches(measure)
                rows = self.read(measure, own[-GLANCE_ROWS:], np.arange(len(approaches)))
                columns = np.flatnonzero(np.isnan(rows.level).mean(0) < 1 / 2)
                found[measure], starts = Reliable(approaches, columns, own), own
        return found

    def read(
        self, measure: str, starts: Ints, columns: Ints, span_s: int = 0, *, raw: bool = False
    ) -> Rows:
        """As the engine sees them. `raw` leaves in what only baselines would strike out."""
        span_s = span_s or self._span_s
        history, stage = self._history(measure), OtherMeasure.start(measure, span_s)
        known, width = None if raw else self._baselines.get(measure), int(columns.max()) + 1
        baselines = known and known.only(columns, stage.preprocessor.health.patience)
        thinned = span_s // self._span_s if RULES[measure].fold == "sum" else 1
        size, parts = max(1, PART_CELLS // width), []
        for part in np.split(starts, range(size, len(starts), size)):
            cells = history.read(part, width, span_s).cells.take(columns, 1)
            read = cells["value"] / thinned, cells["readings"]
            parts.append(stage.rows(part // span_s, *read, baselines))
        return Rows(starts, span_s, np.concatenate([part.moments for part in parts]))

    def beside(self, rows: Rows, others: Mapping[str, Ints]) -> Rows:
        """The rows, with these columns of each other measure after their own."""
        if not others:
            return rows
        parts = (self.read(name, rows.start, own, rows.span_s) for name, own in others.items())
        moments = np.concatenate([part.moments for part in (rows, *parts)], axis=2)
        return Rows(rows.start, rows.span_s, moments)

    def _history(self, measure: str) -> MeasuredHistory:
        return MeasuredHistory(self._store, measure, self._site.tick_s or 0)

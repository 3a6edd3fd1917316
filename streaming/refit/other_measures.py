"""Stored rows of the site's measure, with the other measures of the same times beside them."""

from collections.abc import Mapping

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import Rows
from ...models.modes.library import Library
from ..engine.other_measures import OtherBaselines, OtherColumns, OtherMeasure
from ..store import Store
from ..store.measured import MeasuredHistory
from ..ticks import ApproachIndex

PART_CELLS = 1_000_000  # rows × approaches that are read at once


class OtherHistory:
    def __init__(self, store: Store) -> None:
        self._store, self._tick_s = store, store.site().tick_s or 0
        self._baselines = (store.load(OtherBaselines) or OtherBaselines()).by_measure

    def read(
        self, measure: str, starts: Ints, columns: Ints, span_s: int, *, raw: bool = False
    ) -> Rows:
        """As the engine sees them. `raw` leaves in what only baselines would strike out."""
        history, stage = (
            MeasuredHistory(self._store, measure, self._tick_s),
            OtherMeasure.start(measure, span_s),
        )
        known, width = None if raw else self._baselines.get(measure), int(columns.max()) + 1
        baselines = known and known.only(columns, stage.preprocessor.health.patience)
        size, parts = max(1, PART_CELLS // width), []
        for part in np.split(starts, range(size, len(starts), size)):
            cells = history.read(part, width, span_s).cells.take(columns, 1)
            parts.append(stage.rows(part // span_s, cells["value"], cells["readings"], baselines))
        return Rows(starts, span_s, np.concatenate([part.moments for part in parts]))

    def beside(self, rows: Rows, others: Mapping[str, Ints]) -> Rows:
        """The rows, with these columns of each other measure after their own."""
        if not others:
            return rows
        parts = (self.read(name, rows.start, own, rows.span_s) for name, own in others.items())
        moments = np.concatenate([part.moments for part in (rows, *parts)], axis=2)
        return Rows(rows.start, rows.span_s, moments)


def other_columns(store: Store, library: Library | None) -> dict[str, OtherColumns]:
    """What the engine needs to follow the further measures that a library was learned on."""
    baselines = (store.load(OtherBaselines) or OtherBaselines()).by_measure
    return {
        measure: OtherColumns(ApproachIndex(store.approaches(measure)), baselines.get(measure))
        for measure in (library.other_measures if library else ())
    }

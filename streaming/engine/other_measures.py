"""The measures that help the site's own to tell modes apart, such as counts beside queues.

Each passes the same presence, health and smoothing. Its readings are folded over the length of a
row of history, so that a value is alike live and in the history that modes are learned from,
whatever the cadence. A detector that skips a whole row is too slow to help, and counts as missing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...models.arrays import Floats, Ints, widen
from ...models.features.history_cells import Counts
from ...models.features.moments import Rows
from ...models.features.smoothing import Smoother
from ...models.health.baselines import Baselines
from ...models.measures import RULES, Measure
from ..ticks import Approach, ApproachIndex, Ticks
from .preprocess import Preprocessor


@dataclass(frozen=True)
class OtherBaselines:
    by_measure: dict[str, Baselines] = field(default_factory=dict)


@dataclass
class OtherMeasure:
    preprocessor: Preprocessor
    smoother: Smoother = field(default_factory=Smoother)
    lately: Floats = field(default_factory=lambda: np.zeros((0, 2, 0), np.float32))
    """The sum and number of the readings (tick, 2, approach), in the ticks of the last two rows."""

    @classmethod
    def start(cls, measure: str, tick_s: int) -> "OtherMeasure":
        return cls(Preprocessor.start(Measure(measure), tick_s))

    def rows(
        self,
        numbers: Ints,
        values: Floats,
        readings: Counts,
        baselines: Baselines | None,
        muted: Mapping[int, int] = {},
    ) -> Rows:
        """Take some ticks (tick, approach), folded by the measure's rule."""
        preprocessor, count = self.preprocessor, np.where(np.isnan(values), 0, readings)
        adds_up = RULES[preprocessor.measure].fold == "sum"
        per_row = preprocessor.pool.span_s // preprocessor.presence.tick_s
        kept = 2 * per_row - 1
        lately = np.zeros((kept + len(numbers), 2, values.shape[1]), np.float32)
        lately[kept - len(self.lately) : kept] = widen(self.lately, values.shape[1], 0)
        lately[kept:, 0], lately[kept:, 1] = (
            np.nan_to_num(values) * (1 if adds_up else count),
            count,
        )
        self.lately = lately[len(numbers) :].copy()
        ago = [lately[kept - ticks : len(lately) - ticks] for ticks in range(kept + 1)]
        row, before = sum(ago[1:per_row], ago[0]), sum(ago[2:], ago[1])
        folded = row[:, 0] / (1 if adds_up else np.maximum(row[:, 1], 1))
        current = np.where((count > 0) & (before[:, 1] > 0), folded, np.float32(np.nan))
        return preprocessor.rows(Ticks(numbers, (), current), None, baselines, muted).rows


class OtherColumns:
    """A measure's approaches, as they were stored when the library in force was taken up."""

    def __init__(self, index: ApproachIndex, baselines: Baselines | None) -> None:
        self.index, self.baselines, self._width = index, baselines, len(index)

    def at(self, numbers: Ints, ticks: Ticks | None) -> tuple[Floats, Counts]:
        """The values of these ticks, and the readings behind them. Newcomers are left out."""
        return self.index.at(numbers, ticks, self._width)

    def muted(self, until: Mapping[Approach, int]) -> dict[int, int]:
        """A mute silences every measure of an approach."""
        approaches = enumerate(self.index.approaches[: self._width]) if until else ()
        return {column: until[approach] for column, approach in approaches if approach in until}

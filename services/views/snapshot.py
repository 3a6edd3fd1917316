"""The little that views need of the engine's memory, safe to read from any thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from ...models.arrays import Floats, widen
from ...models.features.moments import VALUE
from ...models.health.faults import MISSING
from ...models.modes.library import Library
from ...models.timeline import Stay
from ...streaming.decisions import Decisions
from ...streaming.pipeline import Pipeline
from ...streaming.site import Site
from ...streaming.ticks import Approach
from ...streaming.zoning import Zoning


@dataclass(frozen=True)
class Snapshot:
    site: Site
    time: int | None
    library: Library | None
    zoning: Zoning | None
    decisions: Decisions
    names: Mapping[str, str]
    """Of modes, by id."""
    values: Floats
    """Each approach's, over about the last half minute. NaN where it is silent or faulty."""
    # The engine only appends to these lists or replaces their last item, so they need no copy.
    _approaches: Sequence[Approach]
    _timelines: Mapping[str, Sequence[Stay]]

    @classmethod
    def of(cls, pipeline: Pipeline, names: Mapping[str, str], *, stale: bool) -> "Snapshot":
        return cls(
            pipeline.site,
            pipeline.time,
            pipeline.library,
            pipeline.zoning,
            pipeline.decisions,
            names,
            _values(pipeline, stale),
            pipeline.approach_index.approaches,
            dict(pipeline.timelines),
        )

    @property
    def approaches(self) -> Sequence[Approach]:
        return self._approaches[: len(self.values)]

    @property
    def layout(self) -> str:
        return f"{len(self.values)}.{self.zoning.version if self.zoning else 0}"

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.site.timezone)

    def announced(self, scope: str) -> list[Stay]:
        return list(self._timelines.get(scope, ()))

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.zone)


def _values(pipeline: Pipeline, stale: bool) -> Floats:
    state, width = pipeline.state, len(pipeline.approach_index)
    if stale or state is None or pipeline.tick is None:
        return np.full(width, np.nan, np.float32)
    preprocessor, averages = state.preprocessor, state.running.quick.mean
    values = averages[VALUE] if averages.size else preprocessor.before  # long ticks have no average
    sound = widen(preprocessor.health.fault, width, 0) <= MISSING
    sound &= preprocessor.presence.at(pipeline.tick, width)[0]
    return np.where(sound, widen(values, width, np.nan), np.nan)

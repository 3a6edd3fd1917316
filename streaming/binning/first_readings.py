"""A new site's first readings wait until they have shown its tick, and which measure it has."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...models.measures import Measure
from ..site import MIN_TICK_S, Site
from .cadence import MAX_UNDECIDED, Cadence, infer_cadence
from .columns import ColumnIndex, Readings, bit_of, distinct, sample_rows


@dataclass
class FirstReadings:
    waiting: Readings = field(default_factory=Readings)
    moments: int = 0
    """How many distinct seconds they had when their cadence was last inferred."""
    cadence: Cadence | None = None

    def settled(self, site: Site, index: ColumnIndex, now: float, *, free: bool) -> Site | None:
        """The site, once no reading that is still to come could change it.

        If it is `free` to, it takes the first measure that has come, unless its own has.
        """
        if not len(waiting := self.waiting):
            return None
        heard = int(np.bitwise_or.reduce(waiting.records["measures"]))
        choices = (site.measure, *Measure) if free else (site.measure,)
        measure = next((m for m in choices if heard & bit_of(m)), site.measure)
        quiet_s = max(0, now - float(waiting.records["arrival"][-1]))
        if site.tick_s and (measure is site.measure or quiet_s >= site.lateness_s):
            return replace(site, measure=measure)
        own = waiting.times_ms[waiting.records["measures"] & bit_of(measure) > 0]
        if (
            moments := len(distinct(own // 1000))
        ) != self.moments or quiet_s >= site.lateness_s > 0:
            of_measure = index.of(measure)[waiting.samples["column"]]
            samples, self.moments = waiting.samples.compress(of_measure), moments
            if moments > 1 and len(samples):
                rows = sample_rows(samples, index.place, index.approaches(measure))
                self.cadence = infer_cadence(rows)
        cadence = self.cadence
        decided = cadence and now and quiet_s >= cadence.patience_s(site.lateness_s)
        if not decided and len(waiting) <= MAX_UNDECIDED:
            return None
        tick_s = site.tick_s or (cadence.tick_s if cadence else MIN_TICK_S)
        return replace(site, measure=measure, tick_s=tick_s, tick_inferred=not site.tick_s)

"""Reviewing every measure against its expected values, about every quarter of an hour."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...models.expected.anomalies import Anomalies, Finding
from ...models.expected.departures import Review
from ...models.expected.model import Expected, TimeSlots
from ...models.features.moments import VALUE, Downsampler, Rows
from ..calendar import SiteCalendar
from ..ticks import Approach


@dataclass(frozen=True)
class ExpectedValues:
    by_measure: dict[str, Expected] = field(default_factory=dict)


class AnomalyNews(NamedTuple):
    time: int
    started: bool
    finding: Finding


@dataclass
class AnomalyWatch:
    anomalies: Anomalies = field(default_factory=Anomalies)
    pools: dict[str, Downsampler] = field(default_factory=dict)

    def follow(
        self,
        measured: Mapping[str, tuple[Rows, Sequence[Approach]]],
        expected: ExpectedValues,
        calendar: SiteCalendar,
        around: Callable[[str], Collection[str]],
    ) -> Iterator[AnomalyNews]:
        """Take one block of ticks. `around` gives an intersection's neighbours."""
        reviews: dict[int, dict[str, Review]] = {}
        if not measured.keys() & expected.by_measure.keys():  # as when history has been excluded
            time = min(int(rows.end[0]) for rows, _ in measured.values())
            yield from (AnomalyNews(time, False, one.finding) for one in self.anomalies.open)
            self.anomalies = Anomalies()
        for measure in sorted(measured.keys() & expected.by_measure.keys()):
            (rows, approaches), model = measured[measure], expected.by_measure[measure]
            if measure not in self.pools or self.pools[measure].span_s != model.span_s:
                self.pools[measure] = Downsampler(model.span_s)
            pooled = self.pools[measure].add(rows)
            if not len(ends := rows.end[rows.end % model.span_s == 0]):
                continue
            values = np.full((len(ends), len(model.owner)), np.nan, np.float32)
            _, heard, whole = np.intersect1d(ends, pooled.end, return_indices=True)
            width = min(len(model.owner), pooled.moments.shape[2])
            values[heard, :width] = pooled.moments[whole, VALUE, :width]
            cells = TimeSlots.of(calendar.locate(ends - model.span_s), model.span_s)
            for time, row in zip(ends.tolist(), model.compare(values, cells).rows(), strict=True):
                holiday = calendar.may_be_off(calendar.place(time - model.span_s)[0])
                reviews.setdefault(time, {})[measure] = Review(model, row, approaches, not holiday)
        for time, review in sorted(reviews.items()):
            for starts, finding in self.anomalies.follow(time, review, around):
                yield AnomalyNews(time, starts, finding)

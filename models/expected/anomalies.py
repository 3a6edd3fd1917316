"""Anomalies: opening one for places that depart together, and ending it."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..measures import RULES
from .departures import Departure, Memory, Review
from .scores import Scores

TOGETHER_S = 3600  # or two reviews: a neighbour that departs within this long is the same anomaly
OUTGROWN = 3  # times as far off
LASTING_S = 86400  # a departure this long is the new normal


class Finding(NamedTuple):
    """The fields of an anomaly's events."""

    intersection: str | None
    approach: str | None
    measure: str
    observed: float
    expected: float
    began_at: int
    deviation: float


@dataclass
class Anomaly:
    finding: Finding
    column: int | None
    """Of the approach that it names."""
    departures: list[Departure]
    """That still go on."""

    def outgrown_by(self, other: "Anomaly") -> bool:
        """Whether another approach of its intersection has become much the greater news."""
        old, new = self.finding, other.finding
        return (
            (old.intersection, old.measure) == (new.intersection, new.measure)
            and None not in (self.column, other.column)
            and self.column != other.column
            and abs(new.observed - new.expected) > OUTGROWN * abs(old.observed - old.expected)
            and abs(new.deviation) > abs(old.deviation)
        )

    def takes_in(self, other: "Anomaly", near: bool) -> bool:
        """Whether the other is part of it: at one of its places, or else `near` one."""
        [departure], known = (
            other.departures,
            {(d.intersection, d.measure) for d in self.departures},
        )
        if not (near or departure.intersection in self.places):
            return False
        if (departure.intersection, departure.measure) not in known:
            self.departures.append(departure)
        return True

    @property
    def places(self) -> set[str | None]:
        return {self.finding.intersection, *(one.intersection for one in self.departures)}


@dataclass
class Anomalies:
    open: list[Anomaly] = field(default_factory=list)
    memories: dict[str, Memory] = field(default_factory=dict)

    def follow(
        self, time: int, reviews: Mapping[str, Review], around: Callable[[str], Collection[str]]
    ) -> Iterator[tuple[bool, Finding]]:
        """Each anomaly that ends or starts, with whether it starts. `around` gives neighbours."""
        for anomaly in self.open:
            anomaly.departures = [
                one
                for one in anomaly.departures
                if one.measure in reviews
                and one.goes_on(self.memories[one.measure].lenient(reviews[one.measure]), time)
            ]
            while anomaly.departures and time - anomaly.finding.began_at >= LASTING_S:
                lasting = anomaly.departures.pop()
                self.memories[lasting.measure].settle(lasting)
            if not anomaly.departures:
                if anomaly.column is not None:
                    self.memories[anomaly.finding.measure].named.append([time, anomaly.column])
                yield False, anomaly.finding
        self.open = [anomaly for anomaly in self.open if anomaly.departures]
        found: list[Anomaly] = []
        for measure, review in reviews.items():
            memory = self.memories.setdefault(measure, Memory())
            allowed = memory.lenient(review)
            found += _departures(measure, allowed, memory.held(allowed, time), time)
            memory.forget(review, time)
        span_s = max(review.model.span_s for review in reviews.values())
        yield from self._place(found, around, max(TOGETHER_S, 2 * span_s))

    def _place(
        self, found: list[Anomaly], around: Callable[[str], Collection[str]], together_s: int
    ) -> Iterator[tuple[bool, Finding]]:
        """The head is the first to depart, and of those that come together the furthest out."""

        def is_part(new: Anomaly, anomaly: Anomaly) -> bool:
            place, late_s = (
                new.finding.intersection,
                new.finding.began_at - anomaly.finding.began_at,
            )
            together = place is not None and late_s <= together_s
            return anomaly.takes_in(
                new, together and not anomaly.places.isdisjoint(around(place or ""))
            )

        for anomaly, new in product(self.open, found):
            if anomaly.outgrown_by(new):
                yield from ((False, anomaly.finding), (True, new.finding))
                anomaly.finding, anomaly.column = new.finding, new.column
        found.sort(key=lambda one: (abs(one.finding.deviation), one.finding.intersection or ""))
        while found:
            rest = [new for new in found if not any(is_part(new, known) for known in self.open)]
            if len(rest) == len(found):
                self.open.append(head := rest.pop())
                yield True, head.finding
            found = rest


def _departures(measure: str, review: Review, held: Scores, time: int) -> Iterator[Anomaly]:
    model, (observed, expected, _) = review.model, (part[0] for part in review.compared)
    furthest, pooled = (
        held.furthest(model.owner)[0],
        np.sum if RULES[measure].fold == "sum" else np.mean,
    )
    for place in np.flatnonzero(furthest > model.threshold).tolist():
        columns = named = np.array([-1])
        intersection = approach = None
        if place < len(furthest) - 1:
            columns = np.flatnonzero((model.owner == place) & ~np.isnan(observed - expected)[:-1])
            far = np.abs(held.approaches[0, columns]) > model.threshold / 2
            lead = _lead(observed[columns] ** 2, expected[columns] ** 2, far)
            named = columns if lead is None else columns[[lead]]
            intersection, name = review.approaches[named[0]]
            approach = None if lead is None else name
        now, usual = (round(float(pooled(root[named] ** 2)), 1) for root in (observed, expected))
        deviation = round(math.copysign(furthest[place], now - usual), 1)
        sums = np.array([observed[columns], expected[columns]]) * expected[columns]
        yield Anomaly(
            Finding(
                intersection, approach, measure, now, usual, time - 2 * model.span_s, deviation
            ),
            None if approach is None else int(named[0]),
            [Departure(measure, intersection, columns, sums, time)],
        )


def _lead(observed: Floats, expected: Floats, far: Mask) -> int | None:
    """The approach that is off by most, unless the others are off nearly as much in proportion."""
    if not far.any():
        return None
    lead = int(np.where(far, np.abs(observed - expected), -1).argmax())
    rest = np.arange(len(far)) != lead
    own = np.log((observed[lead] + 1) / (expected[lead] + 1))
    others = np.log((observed[rest].sum() + 1) / (expected[rest].sum() + 1))
    return lead if others * own < own**2 / 2 else None

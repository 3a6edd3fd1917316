"""Anomalies: opening one for places that depart together, and ending it."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..measures import RULES
from .departures import Departure, Memory, Review
from .model import QUORUM
from .scores import Scores

TOGETHER_S = 3600  # or two reviews: a neighbour that departs within this long is the same anomaly
CROWD = 0.2  # of the intersections, departing at once, are a matter of the whole site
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

    def take_in(self, others: Iterable["Anomaly"]) -> None:
        known = {(one.intersection, one.measure) for one in self.departures}
        new = (one for other in others for one in other.departures)
        self.departures += [one for one in new if (one.intersection, one.measure) not in known]

    @property
    def places(self) -> list[str | None]:
        return [self.finding.intersection, *(one.intersection for one in self.departures)]

    @classmethod
    def of_site(cls, crowd: Sequence["Anomaly"]) -> "Anomaly":
        """With the mean values of those in the measure of the first."""
        first = crowd[0].finding
        own = [one.finding for one in crowd if one.finding.measure == first.measure]
        observed, expected = (
            np.mean([(f.observed, f.expected) for f in own], 0, float).round(1).tolist()
        )
        finding = first._replace(
            intersection=None, approach=None, observed=observed, expected=expected
        )
        return cls(finding, None, [])


Waiting = dict[str | None, list[Anomaly]]
"""What a review has found, by place and the furthest out first. Each has one departure."""
News = tuple[bool, Finding]
"""Whether an anomaly starts or ends."""


@dataclass
class Anomalies:
    open: list[Anomaly] = field(default_factory=list)
    memories: dict[str, Memory] = field(default_factory=dict)

    def follow(
        self, time: int, reviews: Mapping[str, Review], around: Callable[[str], Collection[str]]
    ) -> Iterator[News]:
        """Take one review. `around` gives an intersection's neighbours."""
        memories = {measure: self.memories.setdefault(measure, Memory()) for measure in reviews}
        lenient = {m: memories[m].lenient(review) for m, review in reviews.items() if self.open}
        for anomaly in self.open:
            anomaly.departures = [
                one
                for one in anomaly.departures
                if one.measure in reviews and one.goes_on(lenient[one.measure], time)
            ]
            if time - anomaly.finding.began_at >= LASTING_S:
                for measure, memory in self.memories.items():
                    memory.settle([one for one in anomaly.departures if one.measure == measure])
                anomaly.departures = []
            if not anomaly.departures:
                if anomaly.column is not None:
                    self.memories[anomaly.finding.measure].named.append([time, anomaly.column])
                yield False, anomaly.finding
        self.open = [anomaly for anomaly in self.open if anomaly.departures]
        found: list[Anomaly] = []
        for measure, review in reviews.items():
            allowed = (memory := memories[measure]).lenient(review)
            found += _departures(measure, allowed, memory.held(allowed, time), time)
            memory.forget(review, time)
        found.sort(key=lambda one: (-abs(one.finding.deviation), one.finding.intersection or ""))
        waiting: Waiting = {}
        for new in found:
            waiting.setdefault(new.finding.intersection, []).append(new)
        yield from self._extend(waiting)
        model = max((review.model for review in reviews.values()), key=lambda m: len(m.owner))
        if len(waiting) >= max(QUORUM, CROWD * (model.owner.max() + 1)):
            yield from self._gather([new for own in waiting.values() for new in own])
        else:
            since = time - 2 * model.span_s - max(TOGETHER_S, 2 * model.span_s)
            yield from self._place(waiting, around, since)

    def _extend(self, waiting: Waiting) -> Iterator[News]:
        """Open anomalies take what is found at their own places."""
        for anomaly in self.open:
            own = [new for place in anomaly.places for new in waiting.pop(place, ())]
            if new := next(filter(anomaly.outgrown_by, own), None):
                yield from ((False, anomaly.finding), (True, new.finding))
                anomaly.finding, anomaly.column = new.finding, new.column
            anomaly.take_in(own)

    def _gather(self, crowd: list[Anomaly]) -> Iterator[News]:
        """Many places at once are one anomaly, of the whole site."""
        site = next((one for one in self.open if one.finding.intersection is None), None)
        if not site:
            self.open.append(site := Anomaly.of_site(crowd))
            yield True, site.finding
        site.take_in(crowd)

    def _place(
        self, waiting: Waiting, around: Callable[[str], Collection[str]], since: int
    ) -> Iterator[News]:
        """Those that began `since` take in their neighbours. The furthest out of the rest leads."""

        def spread(anomaly: Anomaly) -> None:
            places, joining = anomaly.places, []
            while places and waiting:
                for near in [None] if (place := places.pop()) is None else sorted(around(place)):
                    if near in waiting:
                        joining += waiting.pop(near)
                        places.append(near)
            anomaly.take_in(joining)

        for anomaly in self.open:
            if anomaly.finding.began_at >= since:
                spread(anomaly)
        while waiting:
            head, *others = waiting.pop(next(iter(waiting)))
            head.take_in(others)
            spread(head)
            self.open.append(head)
            yield True, head.finding


def _departures(measure: str, review: Review, held: Scores, time: int) -> Iterator[Anomaly]:
    model, (observed, expected, _) = review.model, (part[0] for part in review.compared)
    furthest, known = held.furthest(model.owner)[0], ~np.isnan(observed - expected)[:-1]
    pooled = np.sum if RULES[measure].fold == "sum" else np.mean
    for place in np.flatnonzero(furthest > model.threshold).tolist():
        columns = named = np.array([-1])
        intersection = approach = None
        if place < len(furthest) - 1:
            columns = np.flatnonzero((model.owner == place) & known)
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

"""The modes of a report's period."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ...models.timeline import Stay, between, joined, with_data, with_no_data
from ...streaming.events import NETWORK
from ...streaming.queries.snapshot import Snapshot
from ...streaming.queries.timeline import Past
from ...streaming.store import Store
from .period import Period


@dataclass(frozen=True)
class PeriodModes:
    shown: dict[str, list[Stay]]
    """The network's, then those of each zone that was there, from the period's start to its end."""
    hindsight: list[Stay]
    """The network's, all by the library in force."""
    announced: list[Stay]
    """All that was ever announced for the network, up to the latest tick."""

    @classmethod
    def of(cls, store: Store, snapshot: Snapshot, period: Period) -> "PeriodModes":
        past, bounds = Past(store, snapshot), (period.start, period.end)
        areas = {scope: between(past.area(scope, *bounds), *bounds) for scope in past.areas()}
        today = snapshot.library.areas if snapshot.library else {}
        there = [
            s for s, own in areas.items() if s == NETWORK or with_data(own) or (own and s in today)
        ]
        announced = snapshot.names.stays(snapshot.announced.get(NETWORK, ()))
        return cls(
            {scope: with_no_data(areas[scope], *bounds) for scope in there},
            past.hindsight.area(NETWORK, *bounds) if past.hindsight else [],
            # Up to the latest tick's end and including it, since a mode may just have begun there.
            between(announced, 0, (snapshot.time or 0) + 1),
        )

    @property
    def visits(self) -> list[Stay]:
        """The network's stays, whatever their source."""
        return joined(stay._replace(source="") for stay in self.shown[NETWORK])

    def seconds(self, source: str) -> int:
        """Of the network's time with data."""
        return seconds_in(s for s in with_data(self.shown[NETWORK]) if s.source == source).total()


def seconds_in(stays: Iterable[Stay]) -> Counter[str]:
    """By mode."""
    time_s: Counter[str] = Counter()
    for stay in stays:
        time_s[stay.mode] += (stay.end or stay.start) - stay.start
    return time_s

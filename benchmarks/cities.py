"""The real feeds as ticks, and state folders for them, for benchmarks that alter or split them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from modewatch.models.measures import Measure
from modewatch.simulators.rig import Bench, bench
from modewatch.streaming.calendar import SiteCalendar
from modewatch.streaming.network import Network
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.site import Site
from modewatch.streaming.ticks import Ticks

from .data import DATA


@dataclass(frozen=True)
class City:
    site: Site
    ticks: Ticks
    network: Network | None = None

    @classmethod
    def melbourne(cls) -> "City":
        folder = DATA / "feeds/boroondara-scats-2006/plain"
        city = cls._read(folder / "counts.csv.gz", Site(timezone="Australia/Melbourne"))
        return replace(city, network=read_network(folder / "links.csv", nodes=folder / "nodes.csv"))

    @classmethod
    def muenster(cls) -> "City":
        mapping = FeedMapping(id_pattern="MQ_{intersection}_{approach} (*)")
        site = Site(timezone="Europe/Berlin")
        return cls._read(DATA / "feeds/muenster-signal-loops-2015/days", site, mapping)

    @classmethod
    def _read(cls, path: Path, site: Site, mapping: FeedMapping | None = None) -> "City":
        feed = read_feed([path], site=site, measure=Measure.COUNT, mapping=mapping)
        blocks = [ticks for ticks, _ in feed.blocks()]
        numbers, values = [b.numbers for b in blocks], [b.values for b in blocks]
        ticks = Ticks(np.concatenate(numbers), blocks[0].approaches, np.concatenate(values))
        return cls(feed.site, ticks)

    @property
    def tick_s(self) -> int:
        return self.site.tick_s or 0

    def between(self, first: date, stop: date) -> Ticks:
        """A copy of the ticks of these local days."""
        bounds = [SiteCalendar.of(self.site).midnight(day) // self.tick_s for day in (first, stop)]
        part = self.ticks[slice(*np.searchsorted(self.ticks.numbers, bounds))]
        return Ticks(part.numbers, part.approaches, part.values.copy())

    @contextmanager
    def bench(self, *, zones: bool = False) -> Iterator[Bench]:
        network = self.network if zones else None
        with bench(tick_s=self.tick_s, measure=self.site.measure, network=network) as site:
            site.store.save(self.site)
            yield site

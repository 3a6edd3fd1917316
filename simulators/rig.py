"""A state folder driven in this process, for tests and benchmarks that need many runs."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..models.measures import Measure
from ..models.modes.library import Library
from ..models.timeline import ALWAYS, Stay
from ..streaming.events import Event
from ..streaming.network import Network
from ..streaming.pipeline import Pipeline
from ..streaming.queries.hindsight import Hindsight
from ..streaming.readers.feeds import Feed, read_feed
from ..streaming.readers.mapping import FeedMapping
from ..streaming.refit.backfill import add_to_history
from ..streaming.refit.job import learn
from ..streaming.runner.loop import Runner
from ..streaming.runner.refitters import InlineRefitter
from ..streaming.site import Site
from ..streaming.sources.file import FileSource
from ..streaming.store import Store
from ..streaming.store.events import EventLog
from ..streaming.store.versions import library_in_force_if_any
from ..streaming.ticks import Ticks
from .planted_feeds import write_feed

Recording = Ticks | Path | list[Path]


@dataclass(frozen=True)
class Bench:
    """Does what `learn` and `replay` do, through the same files and functions."""

    store: Store
    tick_s: int
    measure: Measure
    mapping: FeedMapping | None = None

    def learn(self, feed: Recording) -> Library:
        add_to_history(self.store, self.read(feed), lambda _: None)
        if result := learn(self.store):
            result.apply(self.store)
        return self.library

    def replay(self, feed: Recording, *, freeze: bool = False) -> list[Stay]:
        """Returns the network's timeline."""
        recording, pipeline = self.read(feed), Pipeline(self.store)
        source = FileSource(pipeline, recording)
        Runner(pipeline, source, InlineRefitter(pipeline, freeze=freeze)).run()
        return pipeline.timelines["network"]

    @property
    def library(self) -> Library:
        if library := library_in_force_if_any(self.store):
            return library
        raise LookupError("nothing has been learned")

    def hindsight(self) -> list[Stay]:
        return Hindsight(self.store, self.library).area("network", *ALWAYS)

    def timelines(self, level: str) -> dict[str, list[Stay]]:
        return EventLog(self.store).timelines(level)

    def events(self) -> list[Event]:
        return [event for _, event in EventLog(self.store).events()]

    def read(self, feed: Recording) -> Feed:
        if isinstance(feed, Ticks):
            path = Path(tempfile.mkdtemp(dir=self.store.folder), "feed.csv")
            write_feed(path, feed, self.tick_s, self.measure)
            feed = path
        return read_feed(
            feed if isinstance(feed, list) else [feed], site=self.store.site(), mapping=self.mapping
        )


@contextmanager
def bench(
    *,
    tick_s: int = 10,
    measure: Measure = Measure.QUEUE_M,
    network: Network | None = None,
    zones: int | None = None,
    mapping: FeedMapping | None = None,
) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, Store.writing(Path(folder)) as store:
        store.save(Site(measure=measure, tick_s=tick_s, zones=zones))
        if network:
            store.save(network)
        yield Bench(store, tick_s, measure, mapping)

"""The Python API: a data frame in, modes out."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar

import polars as pl

from ..models.health.baselines import Baselines
from ..models.measures import Measure
from ..models.modes.library import Library
from ..streaming.engine.other_measures import OtherColumns
from ..streaming.engine.step import Engine, EngineState, Output
from ..streaming.errors import InputError
from ..streaming.queries.hindsight import Hindsight
from ..streaming.readers.feeds import Feed, read_feed
from ..streaming.readers.networks import read_network
from ..streaming.refit.backfill import add_to_history
from ..streaming.refit.job import learn
from ..streaming.refit.other_measures import OtherHistory
from ..streaming.refit.thresholds import TOO_LITTLE
from ..streaming.site import Site
from ..streaming.sources.as_known import as_known
from ..streaming.store import Store
from ..streaming.store.events import Timelines, extend
from ..streaming.ticks import Approach, ApproachIndex
from .views.tables import Table, mode_table, timeline_table, transition_table

__all__ = ["Found", "InputError", "find_modes"]

Frame = TypeVar("Frame")
"""Of pandas or of Polars. Results are of the kind that was given."""
File = str | os.PathLike[str]


@dataclass(frozen=True)
class Found(Generic[Frame]):
    modes: Frame
    timeline: Frame
    """In hindsight."""
    transitions: Frame
    profiles: Frame
    """The typical value of each approach in each mode of the network and its zones."""
    zones: Frame
    _site: Site = field(repr=False)
    _approaches: list[Approach] = field(repr=False)
    _library: Library = field(repr=False)
    _baselines: Baselines | None = field(repr=False)
    _others: dict[str, OtherColumns] = field(repr=False)

    def follow(self, frame: Frame) -> Frame:
        """The timeline that would be announced for other readings, seeing only the past."""
        site, output = self._site, Output()
        state = EngineState.start(site)
        engine = Engine(
            state,
            ApproachIndex(self._approaches),
            self._library,
            site,
            baselines=self._baselines,
            others=self._others,
        )
        levels: dict[str, Timelines] = defaultdict(lambda: defaultdict(list))
        with _read(frame, site, site.measure) as feed:
            for ticks, _ in as_known(feed):
                engine.step(ticks, output)
                output.history.clear()
        for event in output.events:
            extend(levels[event.level], event)
        return _like(frame, timeline_table(levels, site.timezone))


def find_modes(
    frame: Frame, *, timezone: str = "UTC", network: File | None = None, nodes: File | None = None
) -> Found[Frame]:
    """Learn the modes of a frame with the columns of a plain feed, as `modewatch learn` does.

    With a `network`, zones and their modes too. Raises InputError, with the cause, on bad input.
    """
    roads = read_network(Path(network), nodes=Path(nodes) if nodes else None) if network else None
    with TemporaryDirectory() as folder, Store.writing(Path(folder), repeatable=True) as store:
        with _read(frame, Site(timezone=timezone)) as feed:
            store.save(feed.site)
            if roads:
                store.save(roads)
            add_to_history(store, feed, lambda _: None)
        if not (result := learn(store)):
            raise InputError(f"the frame: {TOO_LITTLE}")
        if result.warning:
            raise InputError(f"{network}: {result.warning}")
        result.apply(store)
        library, approaches = result.library, store.approaches()
        baselines, others = store.load(Baselines), OtherHistory(store).for_engine(library)
        levels = Hindsight(store, library).everything()
    zone_of = result.zoning.zone_of if result.zoning else {}
    return Found(
        modes=_like(frame, mode_table(library)),
        timeline=_like(frame, timeline_table(levels, timezone)),
        transitions=_like(frame, transition_table(levels)),
        profiles=_like(frame, _profiles(library, approaches, feed.site.measure)),
        zones=_like(frame, Table(("node", "zone"), list(zone_of.items()))),
        _site=feed.site,
        _approaches=approaches,
        _library=library,
        _baselines=baselines,
        _others=others,
    )


@contextmanager
def _read(frame: Any, site: Site, measure: Measure | None = None) -> Iterator[Feed]:
    """Through a file, so that a frame is checked and put in order as any feed is."""
    with TemporaryDirectory() as folder:
        if isinstance(frame, pl.DataFrame):
            frame.write_parquet(path := Path(folder, "frame.parquet"))
        elif hasattr(frame, "to_csv"):
            frame.to_csv(path := Path(folder, "frame.csv"), index=any(frame.index.names))
        else:
            raise TypeError(f"give a pandas or Polars DataFrame, not {type(frame).__name__}")
        try:
            yield read_feed([path], site=site, measure=measure)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the frame")) from None


def _like(frame: Frame, table: Table) -> Frame:
    kind: Any = type(frame)
    like: Frame = kind(
        {name: [row[i] for row in table.rows] for i, name in enumerate(table.header)}
    )
    return like


def _profiles(library: Library, approaches: list[Approach], measure: Measure) -> Table:
    rows = [
        (mode.id, *approaches[column], value)
        for area in library.areas.values()
        for mode, values in zip(area.modes, area.prototypes.value.tolist(), strict=True)
        for column, value in zip(area.prototypes.columns, values, strict=True)
    ]
    return Table(("mode", "intersection", "approach", str(measure)), rows)

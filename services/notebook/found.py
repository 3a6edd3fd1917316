"""Learning, replaying and opening a site, and its results as data frames."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from ...simulators.trial import run_trial
from ...streaming.edits.timetable import plan_starts
from ...streaming.engine.step import Output
from ...streaming.errors import InputError
from ...streaming.events import AnomalyStarted, IncidentStarted, UnusualStarted
from ...streaming.pipeline import Pipeline
from ...streaming.queries.snapshot import Snapshot
from ...streaming.readers.timetables import read_timetable
from ...streaming.runner.loop import Runner
from ...streaming.runner.refitters import InlineRefitter
from ...streaming.sources.as_known import as_known
from ...streaming.sources.file import FileSource
from ...streaming.store import Store
from ...streaming.store.events import Timelines, extend
from ...streaming.store.versions import Zonings, library_in_force
from ..cli.editing import apply_edit, author, refit_if_stopped
from ..cli.feeds import NOT_IN_FORCE, learn_feed
from ..cli.playback import LEARNING_BLOCK_TICKS
from ..report.period import Period
from ..views import compare, plan_review, rank, tables
from ..views.tables import Table
from .answers import Answer, answer_of, trial_answer
from .arguments import When, dates, question, speaking_of, warn, when
from .folder import Folder
from .frames import File, Files, Kind, frame_of, kind_of

Frame = TypeVar("Frame")
"""Of pandas or of Polars."""
FOR_EVER_DAYS = 100_000  # a temporary folder forgets nothing that it was given


class Found(Generic[Frame]):
    """What a state folder holds. Each table is read when it is first asked for."""

    def __init__(self, folder: Folder, kind: Kind) -> None:
        self._folder, self._kind = folder, kind

    def __repr__(self) -> str:
        return f"Found({'' if self._folder.temporary else self._folder.path})"

    @cached_property
    def modes(self) -> Frame:
        with self._folder.store() as store:
            return self._frame(tables.mode_table(library_in_force(store)))

    @cached_property
    def profiles(self) -> Frame:
        """The typical value of each approach in each mode of the network and its zones."""
        with self._folder.store() as store:
            return self._frame(tables.profile_table(store))

    @cached_property
    def zones(self) -> Frame:
        with self._folder.store() as store:
            zoning = Zonings(store).latest()
        return self._frame(Table(("node", "zone"), [*zoning.zone_of.items()] if zoning else []))

    @cached_property
    def timeline(self) -> Frame:
        """In hindsight."""
        return self._frame(tables.timeline_table(*self._hindsight))

    @cached_property
    def transitions(self) -> Frame:
        """In hindsight."""
        return self._frame(tables.transition_table(self._hindsight[0]))

    @cached_property
    def announced(self) -> Frame:
        """The timeline as it was told live, or in a replay."""
        return self._live(
            lambda s: tables.timeline_table(tables.timelines_of(s), s.site().timezone)
        )

    @cached_property
    def anomalies(self) -> Frame:
        return self._live(lambda store: tables.episode_table(store, AnomalyStarted))

    @cached_property
    def incidents(self) -> Frame:
        return self._live(lambda store: tables.episode_table(store, IncidentStarted))

    @cached_property
    def unusual(self) -> Frame:
        return self._live(lambda store: tables.episode_table(store, UnusualStarted))

    @cached_property
    def faults(self) -> Frame:
        """The repair list."""
        return self._live(tables.fault_table)

    @cached_property
    def forecast(self) -> Frame:
        """The chance of each of the network's modes, as of the latest tick."""
        return self._live(tables.forecast_table)

    def replay(self, readings: Any, *, freeze: bool = False, **settings: Any) -> Self:
        """Run later readings as if they were live, as `modewatch replay` does."""
        with (
            self._folder.read(readings, settings) as (setup, feed, _),
            Store.writing(self._folder.path, repeatable=True) as store,
        ):
            setup.save(store, feed.site)
            pipeline = Pipeline(store)
            if freeze:
                library_in_force(store)  # there must be modes to freeze
            source = FileSource(pipeline, feed, ticks=None if freeze else LEARNING_BLOCK_TICKS)
            if source.has_news:
                Runner(pipeline, source, InlineRefitter(pipeline, freeze=freeze)).run()
        return self.refresh()

    def follow(self, frame: Any, **settings: Any) -> Frame:
        """The timeline that would be announced for any readings. It changes nothing."""
        with self._folder.store() as store:
            library_in_force(store)  # there must be modes to follow
            site, engine, output = store.site(), Pipeline(store).new_engine(), Output()
        levels: dict[str, Timelines] = defaultdict(lambda: defaultdict(list))
        with self._folder.read(frame, {"measure": site.measure} | settings) as read:
            for ticks, _ in as_known(read.feed):
                engine.step(ticks, output)
                output.history.clear()
        for event in output.events:
            extend(levels[event.level], event)
        return self._frame(tables.timeline_table(levels, site.timezone))

    def rank(self, since: When | None = None, until: When | None = None, **where: Any) -> Answer:
        """The worst `approaches` and `hours`, as `modewatch rank` gives them."""
        with self._folder.store() as store:
            asked = question(**where).arguments(store)
            asked |= {"since": when(since, "since"), "until": when(until, "until")}
            found = rank.rank(store, **asked)
        approaches, hours = found.approach_table(), found.hour_table()
        return answer_of(found, self._frame, approaches=approaches, hours=hours)

    def compare(
        self,
        before: tuple[When, When] | None = None,
        after: tuple[When, When] | None = None,
        *,
        mark: str | None = None,
        days: int = compare.DEFAULT_DAYS,
        **where: Any,
    ) -> Answer:
        """Two periods, each by its first and last day, or the `days` on each side of a `mark`."""
        with self._folder.store() as store:
            asked = question(**where).arguments(store)
            asked |= {"before": dates(before, "before"), "after": dates(after, "after")}
            found = compare.compare(store, mark=mark, days=days, **asked)
        return answer_of(found, self._frame, summary=found.summary, table=found.table())

    def review(self, since: When | None = None, until: When | None = None) -> Answer:
        """The timetable against the traffic, as `modewatch plans review` gives it."""
        with self._folder.store() as store:
            period = Period.of(store, *(str(day) if day else None for day in (since, until)))
            found = plan_review.review(store, period.start, period.end)
        return answer_of(found, self._frame, finding=found.finding, advice=found.advice)

    def trial(
        self,
        config: File,
        *,
        seeds: int = 3,
        date: When | None = None,
        timetable: bool = False,
        lost: float = 0,
    ) -> Answer:
        """Of a .sumocfg, as `modewatch plans trial` runs it. `lost` is in percent."""
        if not 0 <= lost <= 100:
            raise InputError("`lost` is a percentage of the detectors; give 0 to 100")
        with speaking_of(self._folder.names):
            result = run_trial(
                Path(config).expanduser(),
                self._folder.path,
                seeds=seeds,
                date=when(date, "date"),
                timetable=timetable,
                lost=lost / 100,
            )
        return trial_answer(result, self._frame)

    def set_timetable(self, table: Any, *, encoding: str | None = None) -> str:
        """From a frame or a file, as `modewatch plans timetable` takes it."""
        with Files.temporary() as files:
            path = files.path(table, "the timetable")
            with speaking_of(files.names):
                read, notes = read_timetable(path, encoding=encoding)
                starts = plan_starts(read, str(path))
        for note in notes:
            warn(note, files.names)
        return self.edit("set_timetable", breakpoints=starts)

    def edit(self, action: str, **fields: object) -> str:
        """Make an operator's edit, as the HTTP API takes it. Returns what was done."""
        with speaking_of(self._folder.names):
            summary = apply_edit(self._folder.path, action, fields, by=author("Python"))
            refit_if_stopped(self._folder.path)
        self.refresh()
        return summary

    def refresh(self) -> Self:
        """Forget the tables that were read, to see what a running service has stored since."""
        self.__dict__ = {"_folder": self._folder, "_kind": self._kind}
        return self

    @cached_property
    def _hindsight(self) -> tuple[tables.Levels, str]:
        with self._folder.store() as store:
            return tables.timelines_of(store, hindsight=True), store.site().timezone

    def _live(self, table_of: Callable[[Store], Table]) -> Frame:
        with self._folder.store() as store:
            if Snapshot.of(store).time is None:
                warn("nothing was followed live, so nothing was announced; use `replay`", {})
            return self._frame(table_of(store))

    def _frame(self, table: Table, texts: Collection[str] = ()) -> Frame:
        with self._folder.store() as store:
            frame: Frame = frame_of(table, self._kind, store.site().timezone, texts)
        return frame


def find_modes(
    frame: Any, *, state: File | None = None, frames: Kind | None = None, **settings: Any
) -> Found[Any]:
    """Learn the modes of readings, as `modewatch learn` does, with its options as `settings`.

    The readings are a data frame, a path, or a list of these. Without a `state` folder, nothing is
    kept. Raises InputError, with the cause, on bad input.
    """
    kind, folder = kind_of(frame, frames), Folder(state)
    with folder.read(frame, _keeping(folder) | settings) as (setup, feed, path):
        result, fate, _ = learn_feed(folder.path, setup, feed, path, by=author("Python"))
    if result.warning and folder.temporary:
        raise InputError(f"`network`: {result.warning}")
    for doubt in filter(None, (result.warning, NOT_IN_FORCE.get(fate))):
        warn(doubt, {})
    return Found(folder, kind)


def replay(
    readings: Any,
    *,
    state: File | None = None,
    frames: Kind | None = None,
    freeze: bool = False,
    **settings: Any,
) -> Found[Any]:
    """Run readings as if they were live, as `modewatch replay` does: cold, or on from `state`."""
    found: Found[Any] = Found(folder := Folder(state), kind_of(readings, frames))
    return found.replay(readings, freeze=freeze, **_keeping(folder) | settings)


def open_state(state: File, *, frames: Kind = "polars") -> Found[Any]:
    """What a state folder holds, even while a service runs on it."""
    with (folder := Folder(state)).store():
        return Found(folder, kind_of(None, frames))


def _keeping(folder: Folder) -> dict[str, Any]:
    return {"keep_days": FOR_EVER_DAYS} if folder.temporary else {}

"""The commands that read feeds: `check`, `convert`, `learn` and `replay`."""

import importlib
import logging
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...models.compiled import load_kernels
from ...streaming.errors import InputError
from ..output import check_out, print_outcomes, printable, progress, stop_signal, writing
from .editing import author
from .feed_options import FeedOptions, Feeds, Setup, SiteOptions
from .modes import print_modes
from .options import Address, Freeze, Speed, State, grouped, setting

if TYPE_CHECKING:
    from ...streaming.readers.feeds import Feed
    from ...streaming.runner.learning import Advance, Learned

log = logging.getLogger(__name__)

Like = Annotated[
    Path | None, setting("state", "Read the feeds as this folder would.", metavar="DIR")
]


@grouped
def check(
    feeds: Feeds,
    site: SiteOptions,
    reading: FeedOptions,
    state: Like = None,
    everything: Annotated[bool, typer.Option("--all", help="Do not shorten the lists.")] = False,
) -> None:
    """Say how feeds were read, and what is wrong with them. Stores nothing."""
    from ...streaming.queries.feed_check import check_feed
    from .feed_report import feed_report

    setup = Setup.of(state, site, reading)
    with progress("Reading"):
        feed = setup.read(feeds, needs_tick=False)
        found = check_feed(feed, setup.network)
    for title, lines in feed_report(
        feed, found, setup.network, setup.doubts(feed), everything=everything
    ):
        for number, line in enumerate(lines):
            print(f"{'' if number else title:<11}{'  ' * bool(number)}{printable(line)}")


def _warn(doubts: Iterable[str]) -> None:
    for doubt in doubts:
        log.warning("%s", printable(doubt))


@grouped
def convert(
    feeds: Feeds,
    site: SiteOptions,
    reading: FeedOptions,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    state: Like = None,
) -> None:
    """Write feeds as they were read: a plain feed, in standard units and UTC."""
    from ...streaming.readers.feeds.reader import feed_files
    from ..views.plain_feed import write_feed

    check_out(out, (".csv",), [*feed_files(feeds), reading.detectors])
    setup = Setup.of(state, site, reading)
    with progress("Reading"):
        feed = setup.read(feeds)
    _warn(setup.doubts(feed))
    with progress("Writing"), writing(out) as file:
        rows = write_feed(feed, file)
    print(f"Wrote {rows:,} rows to {out}." + " Its queues are estimates." * feed.site.estimated)
    print_outcomes(feed.outcomes, feed.rejections)


@grouped
def learn(feeds: Feeds, state: State, site: SiteOptions, reading: FeedOptions) -> None:
    """Add feeds to the history, and learn the modes from it in hindsight. A service may run."""
    setup = Setup.of(state, site, reading)
    with progress("Reading"):
        feed = setup.read(feeds)
    _warn(setup.doubts(feed))
    with progress("Learning", len(feed)) as advance:
        result, fate, library = learn_feed(
            state, setup, feed, feeds[0], by=author(), advance=advance
        )
    if result.warning:
        log.warning("%s", result.warning)
    print_modes(library)
    print()
    if fate in NOT_IN_FORCE:
        print(NOT_IN_FORCE[fate])
    for note in result.zoning.notes if result.zoning else ():
        print(printable(note))
    print_outcomes(feed.outcomes, feed.rejections)


NOT_IN_FORCE = {
    "stale": "An edit came meanwhile, so these modes are not in force; learn again.",
    "held": "These modes wait for approval; see `modewatch learning status`.",
}


def learn_feed(
    state: Path,
    setup: Setup,
    feed: "Feed",
    path: Path,
    *,
    by: str,
    advance: "Advance" = lambda _: None,
) -> "Learned":
    """Alone, or beside a running service. `path` is the feed's first."""
    from ...streaming.edits import set_network
    from ...streaming.errors import BusyError
    from ...streaming.refit.thresholds import TOO_LITTLE, enough_history
    from ...streaming.runner.learning import learn_alone, learn_beside
    from ...streaming.store import Store

    ticks = feed.last_tick - feed.first_tick + 1
    if not Store.exists(state) and not enough_history(ticks, feed.site.tick_s or 0):
        raise InputError(f"{path}: {TOO_LITTLE}")
    with suppress(BusyError), Store.writing(state) as store:
        setup.save(store, feed.site)
        return learn_alone(store, feed, advance)
    with Store.editing(state) as store:
        site, network = setup.settled(store, feed.site), store.network()
    if setup.network and setup.network != network:
        set_network(state, setup.network, "the one given to `learn`", by=by)
    return learn_beside(state, feed, site, path.name, by=by, advance=advance)


SWITCH_S = 0.0002  # by default, the reader would wait 5 ms for its turn after each call to Polars
RELOAD_S = 0.25  # how often a finished replay looks for operators' edits
INTERRUPTED = 130  # the shell's status for Ctrl-C


@grouped
def replay(
    feeds: Feeds,
    state: State,
    site: SiteOptions,
    reading: FeedOptions,
    address: Address,
    freeze: Freeze = False,
    speed: Speed = None,
    serve: Annotated[bool, typer.Option("--serve", help="Show the live page.")] = False,
) -> None:
    """Run feeds as if they were live, seeing only the past.

    It starts cold or from the stored modes, keeps learning, and resumes where it was stopped.
    """
    setup = Setup.of(state, site, reading)
    run_replay(feeds, state, setup, freeze=freeze, speed=speed, address=address if serve else None)


def run_replay(
    feeds: list[Path],
    state: Path,
    setup: Setup,
    *,
    freeze: bool,
    speed: float | None,
    address: Address | None,
    on_listening: Callable[[str], object] = str,
) -> None:
    from ...streaming.store import Store

    sys.setswitchinterval(SWITCH_S)
    importlib.import_module("...streaming.readers.feeds", __package__)  # so that Polars starts soon
    with progress("Reading"), ThreadPoolExecutor(1) as background:
        reading = background.submit(setup.read, feeds)
        importlib.import_module(".playback", __package__)
        load_kernels()  # in the meantime
        feed = reading.result()
    _warn(setup.doubts(feed))
    from ...streaming.pipeline import Pipeline
    from .playback import play

    if address is None:
        with Store.writing(state, repeatable=True) as store, stop_signal() as stop:
            setup.save(store, feed.site)
            play(Pipeline(store), feed, freeze=freeze, speed=speed, stop=stop)
        raise typer.Exit(INTERRUPTED if stop.is_set() else 0)

    from ..server import listening
    from ..server.api import Elsewhere
    from ..server.status import StatusBuilder

    with (
        listening(address.host, address.port) as web,
        Store.writing(state, repeatable=True) as store,
    ):
        setup.save(store, feed.site)
        pipeline = Pipeline(store)
        status_builder = StatusBuilder(pipeline, replay=True)
        with (
            stop_signal() as stop,
            web.serving(status_builder, status_builder.metrics, Elsewhere()),
        ):
            log.info("the live page is at %s (Ctrl-C stops it)", web.url)
            on_listening(web.url)
            play(
                pipeline, feed, freeze=freeze, speed=speed, stop=stop, status_builder=status_builder
            )
            status_builder.refresh(finished=not stop.is_set())
            sys.stdout.flush()
            while not stop.wait(RELOAD_S):
                if pipeline.reload_edits():
                    pipeline.change_site()
                    status_builder.refresh(finished=True)

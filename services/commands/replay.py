"""`modewatch replay`."""

import importlib
import logging
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from ..terminal import progress, stop_signal
from .feed_options import FeedOptions, Feeds, Setup, SiteOptions
from .options import Address, Freeze, Speed, State, grouped

SWITCH_S = 0.0002  # by default, the reader would wait 5 ms for its turn after each call to Polars
HEED_S = 0.25  # how often a finished replay looks for operators' edits
INTERRUPTED = 130  # the shell's status for Ctrl-C

log = logging.getLogger(__name__)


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
    with progress("Reading"), ThreadPoolExecutor(1) as background:
        reading = background.submit(setup.read, feeds)
        importlib.import_module("..runtime.playback", __package__)  # numba loads in the meantime
        feed = reading.result()
    from ...streaming.pipeline import Pipeline
    from ..runtime.playback import play

    if address is None:
        with Store.writing(state, repeatable=True) as store, stop_signal() as stop:
            setup.save(store, feed.site)
            play(Pipeline(store), feed, freeze=freeze, speed=speed, stop=stop)
        raise typer.Exit(INTERRUPTED if stop.is_set() else 0)

    from ..runtime.inlet import Elsewhere
    from ..runtime.monitor import Monitor
    from ..web import listening

    with (
        listening(address.host, address.port) as web,
        Store.writing(state, repeatable=True) as store,
    ):
        setup.save(store, feed.site)
        pipeline = Pipeline(store)
        monitor = Monitor(pipeline, replay=True)
        with stop_signal() as stop, web.serving(monitor, monitor.metrics, Elsewhere()):
            log.info("the live page is at %s (Ctrl-C stops it)", web.url)
            on_listening(web.url)
            play(pipeline, feed, freeze=freeze, speed=speed, stop=stop, monitor=monitor)
            monitor.refresh(finished=True)
            sys.stdout.flush()
            while not stop.wait(HEED_S):
                if pipeline.heed():
                    monitor.refresh(finished=True)

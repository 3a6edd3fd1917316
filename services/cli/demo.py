"""`modewatch demo`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ...simulators.demo.town import NETWORK, OPENING, PAST, TODAY
from ...streaming.errors import InputError
from ..output import progress
from .feed_options import Setup, SiteOptions
from .feeds import run_replay
from .options import Address, Speed, grouped

DEMO_SPEED = 60  # a minute a second: the breakdown comes within a quarter of a minute
PLANS = {"Morning peak": "AM inbound", "Evening peak": "PM outbound"}


@grouped
def demo(
    address: Address,
    speed: Speed = DEMO_SPEED,
    keep: Annotated[
        Path | None,
        typer.Option(
            "--keep",
            "--state",
            metavar="DIR",
            help="A new folder to keep it in, for other commands.",
        ),
    ] = None,
) -> None:
    """Learn two days of a simulated town, then replay the third with the live page on."""
    import tempfile
    import threading
    import webbrowser

    from ...streaming.store import Store

    def show(url: str) -> None:
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    setup = Setup.of(None, SiteOptions(network=NETWORK))
    setup = replace(setup, site=replace(setup.site, name="Demo town"))
    if keep and Store.exists(keep):
        raise InputError(f"{keep}: this is a state folder already; give the demo a new one")
    with tempfile.TemporaryDirectory(prefix="modewatch-demo-") as folder:
        state = keep or Path(folder)
        with progress("Learning the town's past two days"):
            _prepare(state, setup)
        run_replay(
            [TODAY], state, setup, freeze=False, speed=speed, address=address, on_listening=show
        )


def _prepare(state: Path, setup: Setup) -> None:
    """Learn the past, attach a plan as an engineer would, and run today up to the opening."""
    from ...streaming.edits.modes import AttachPlan
    from ...streaming.events import NETWORK as WHOLE
    from ...streaming.pipeline import Pipeline
    from ...streaming.refit import job
    from ...streaming.refit.backfill import add_to_history
    from ...streaming.runner.loop import Runner
    from ...streaming.runner.refitters import InlineRefitter
    from ...streaming.sources.file import FileSource
    from ...streaming.store import Store

    past = setup.read([PAST])
    with Store.writing(state, repeatable=True) as store:
        setup.save(store, past.site)
        add_to_history(store, past, advance=lambda _: None)
        if result := job.learn(store):
            result.apply(store)
            for mode in result.library.areas[WHOLE].modes:
                if plan := PLANS.get(mode.name):
                    AttachPlan(mode=mode.id, plan=plan).apply(store)
        pipeline = Pipeline(store)
        early = replace(setup, feed_options=replace(setup.feed_options, until=OPENING))
        source = FileSource(pipeline, early.read([TODAY]))
        Runner(pipeline, source, InlineRefitter(pipeline, freeze=True)).run()

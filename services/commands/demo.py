"""`modewatch demo`."""

import sys
from dataclasses import replace
from pathlib import Path

from ...simulators.demo.town import NETWORK, OPENING, PAST, TODAY
from ..terminal import progress
from .feed_options import Setup, SiteOptions
from .options import Address, Speed, grouped
from .replay import run_replay

DEMO_SPEED = 60  # a minute a second: the breakdown comes within a quarter of a minute
PLANS = {"Morning peak": "AM inbound", "Evening peak": "PM outbound"}
PLAN_VALID_S = 3 * 3600


@grouped
def demo(address: Address, speed: Speed = DEMO_SPEED) -> None:
    """Learn two days of a simulated town, then replay the third with the live page on."""
    import tempfile
    import threading
    import webbrowser

    def show(url: str) -> None:
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    setup = Setup.of(None, SiteOptions(network=NETWORK))
    with tempfile.TemporaryDirectory(prefix="modewatch-demo-") as folder:
        state = Path(folder)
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
    from ...streaming.refit import learning
    from ...streaming.refit.backfill import add_to_history
    from ...streaming.refit.refitters import InlineRefitter
    from ...streaming.runner import Runner
    from ...streaming.sources.file import FileSource
    from ...streaming.store import Store

    past = setup.read([PAST])
    with Store.writing(state, repeatable=True) as store:
        setup.save(store, past.site)
        add_to_history(store, past, advance=lambda _: None)
        if result := learning.learn(store):
            result.apply(store)
            for mode in result.library.areas[WHOLE].modes:
                if plan := PLANS.get(mode.name):
                    AttachPlan(mode=mode.id, plan=plan, valid_s=PLAN_VALID_S).apply(store)
        pipeline = Pipeline(store)
        early = replace(setup, feed_options=replace(setup.feed_options, until=OPENING))
        source = FileSource(pipeline, early.read([TODAY]))
        Runner(pipeline, source, InlineRefitter(pipeline, freeze=True)).run()

"""`modewatch check`."""

from pathlib import Path
from typing import Annotated

import typer

from ..terminal import printable, progress
from .feed_options import FeedOptions, Feeds, Setup, SiteOptions
from .options import grouped, setting


@grouped
def check(
    feeds: Feeds,
    site: SiteOptions,
    reading: FeedOptions,
    state: Annotated[
        Path | None, setting("state", "Read the feeds as this folder would.", metavar="DIR")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Do not shorten the lists.")] = False,
) -> None:
    """Say how feeds were read, and what is wrong with them. Stores nothing."""
    from ...streaming.analysis.feed_survey import survey
    from ..feed_report import feed_report

    setup = Setup.of(state, site, reading)
    with progress("Reading"):
        feed = setup.read(feeds, needs_tick=False)
        found = survey(feed, setup.network)
    for title, lines in feed_report(feed, found, setup.network, everything=everything):
        for number, line in enumerate(lines):
            print(f"{'' if number else title:<11}{'  ' * bool(number)}{printable(line)}")

"""The options that describe a site and its feeds, and what a state folder remembers of them."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...models.measures import Measure
from ...streaming.errors import StateError
from ...streaming.site import DEFAULT_KEEP_DAYS, DEFAULT_LATENESS_S, MIN_TICK_S, Site
from .options import setting

if TYPE_CHECKING:
    from ...streaming.feeds import Feed
    from ...streaming.network import Network
    from ...streaming.store import Store

Feeds = Annotated[list[Path], typer.Argument(metavar="FEED...", help="Files of readings.")]

# Stored history and modes would change their meaning with any of these.
_FIXED = {"measure": "measure", "tick_s": "tick", "lateness_s": "lateness", "timezone": "timezone"}


@dataclass(frozen=True)
class SiteOptions:
    network: Annotated[Path | None, setting("network", "The road network.", metavar="NET")] = None
    nodes: Annotated[
        Path | None, setting("nodes", "id,lat,lon[,name] for a CSV of links.", metavar="CSV")
    ] = None
    timezone: Annotated[
        str | None, setting("timezone", "The site's, such as Europe/Berlin.", show_default="UTC")
    ] = None
    measure: Annotated[
        Measure | None, setting("measure", "What readings carry.", show_default="queue_m")
    ] = None
    tick: Annotated[
        int | None,
        setting("tick", "Seconds.", min=MIN_TICK_S, max=86400, show_default="the feed's cadence"),
    ] = None
    lateness: Annotated[
        int | None,
        setting(
            "lateness",
            "Seconds to wait for late live readings.",
            min=0,
            max=86400,
            show_default=str(DEFAULT_LATENESS_S),
        ),
    ] = None
    keep_days: Annotated[
        int | None,
        setting("keep-days", "Days of history.", min=1, show_default=str(DEFAULT_KEEP_DAYS)),
    ] = None


@dataclass(frozen=True)
class FeedOptions:
    date: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="The day from which SUMO's seconds count.",
            show_default="2000-01-03",
        ),
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, setting("date-order", "How to read 3/4/2026.")
    ] = None


@dataclass(frozen=True)
class Setup:
    """The options that were given, on top of those that the state folder remembers."""

    site: Site
    measure: Measure | None
    """None if the feed may decide."""
    network: "Network | None"
    feed_options: FeedOptions

    @classmethod
    def of(
        cls, state: Path | None, options: SiteOptions, feed: FeedOptions | None = None
    ) -> "Setup":
        """Stores nothing. `state` need not exist yet."""
        from ...streaming.feeds.times import check_timezone
        from ...streaming.network import read_network
        from ...streaming.store import Store

        given = _given(
            measure=options.measure,
            tick_s=options.tick,
            lateness_s=options.lateness,
            timezone=options.timezone,
            keep_days=options.keep_days,
        )
        site, measure, network, feed = Site(), options.measure, None, feed or FeedOptions()
        if state and Store.exists(state):
            with Store.reading(state) as store:
                site, network = store.site(), store.network()
                _check_fixed(store, replace(site, **given))
                measure = site.measure if store.approaches() else measure
                remembered = store.load("feed", FeedOptions) or FeedOptions()
                feed = replace(remembered, **_given(**asdict(feed)))
        site = replace(site, **given)
        check_timezone(site.timezone)
        if options.network:
            network = read_network(options.network, nodes=options.nodes)
        return cls(site, measure, network, feed)

    def read(self, paths: list[Path]) -> "Feed":
        from ...streaming.feeds import read_feed

        date = self.feed_options.date
        return read_feed(
            paths,
            site=self.site,
            measure=self.measure,
            network=self.network,
            date=date.date() if date else None,
            date_order=self.feed_options.date_order,
        )

    def save(self, store: "Store", site: Site) -> None:
        """Into the open transaction. `site` is ours, with what the feed has settled."""
        _check_fixed(store, site)
        store.save("site", site)
        store.save("feed", replace(self.feed_options, date=None))
        if self.network:
            store.put("network", self.network.to_json().encode())


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_fixed(store: "Store", wanted: Site) -> None:
    stored = store.site()
    for field, option in _FIXED.items():
        if getattr(stored, field) != getattr(wanted, field) and store.approaches():
            raise StateError(
                f"{store.folder}: its {option} is {getattr(stored, field)}, and cannot become "
                f"{getattr(wanted, field)}; leave out --{option}, or use a new state folder"
            )

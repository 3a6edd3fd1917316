"""The options that describe a site and its feeds, and what a state folder remembers of them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...models.measures import Measure
from ...streaming.errors import InputError, StateError
from ...streaming.limits import MAX_ZONES
from ...streaming.readers.mapping import (
    Absent,
    ClockUnit,
    DateOrder,
    FeedMapping,
    Layout,
    Stamped,
    Unit,
)
from ...streaming.site import (
    DEFAULT_ANOMALIES_A_DAY,
    DEFAULT_KEEP_DAYS,
    DEFAULT_LATENESS_S,
    MIN_TICK_S,
    Site,
)
from .options import TIME_FORMATS, Intersections, SumoDate, positive, setting

if TYPE_CHECKING:
    from ...streaming.network import Network
    from ...streaming.readers.feeds import Feed
    from ...streaming.store import Store

Feeds = Annotated[list[Path], typer.Argument(metavar="FEED...", help="Files, folders or globs.")]
Detectors = Annotated[
    Path | None,
    setting(
        "detectors",
        "The detector configuration of controllers' logs, or SUMO's .add.xml.",
        metavar="FILE",
    ),
]

# An option that is left over in a script must not convert a folder, or undo `site set`.
_FIXED = {"measure": "measure", "tick_s": "tick", "lateness_s": "lateness", "timezone": "timezone"}


@dataclass(frozen=True)
class SiteOptions:
    network: Annotated[Path | None, setting("network", "The road network.", metavar="NET")] = None
    nodes: Annotated[
        Path | None, setting("nodes", "id,lat,lon[,name] for a CSV of links.", metavar="CSV")
    ] = None
    intersections: Intersections = None
    timezone: Annotated[
        str | None, setting("timezone", "The site's, such as Europe/Berlin.", show_default="UTC")
    ] = None
    holidays: Annotated[
        str | None,
        setting(
            "holidays",
            "Whose public holidays count, such as DE-NW.",
            metavar="CODE",
            show_default="those of the time zone's country",
        ),
    ] = None
    measure: Annotated[
        Measure | None,
        setting(
            "measure",
            "What files hold, and what the modes of a new folder follow.",
            show_default="the first that readings have",
        ),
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
    zones: Annotated[
        int | None,
        setting(
            "zones",
            "How many.",
            metavar="K",
            min=1,
            max=MAX_ZONES,
            show_default="chosen from the data",
        ),
    ] = None
    keep_days: Annotated[
        int | None,
        setting("keep-days", "Days of history.", min=1, show_default=str(DEFAULT_KEEP_DAYS)),
    ] = None
    anomalies_a_day: Annotated[
        float | None,
        setting(
            "anomalies-a-day",
            "How many the centre can look into.",
            metavar="N",
            callback=positive,
            show_default=f"{DEFAULT_ANOMALIES_A_DAY:g}",
        ),
    ] = None


def _column(role: str, help_: str) -> Any:
    return setting(f"{role}-column", help_, metavar="NAME")


def _moment(help_: str) -> Any:
    return typer.Option(formats=TIME_FORMATS, metavar="TIME", help=help_)


@dataclass(frozen=True)
class FeedOptions:
    """Those that are fields of FeedMapping are remembered."""

    layout: Annotated[
        Layout | None,
        setting("layout", "wide: a column per detector. The others show in the header."),
    ] = None
    time_column: Annotated[str | None, _column("time", "Or two, as Day+Clock.")] = None
    intersection_column: Annotated[str | None, _column("intersection", "Its id.")] = None
    approach_column: Annotated[str | None, _column("approach", "Its id at the intersection.")] = (
        None
    )
    detector_column: Annotated[str | None, _column("detector", "One id in place of both.")] = None
    value_column: Annotated[str | None, _column("value", "What --measure is read from.")] = None
    id_pattern: Annotated[
        str | None,
        setting(
            "id-pattern",
            "Finds the ids in a detector's or file's name, as in 'D_{intersection}_{approach} *'.",
            metavar="TEXT",
        ),
    ] = None
    columns: Annotated[
        str | None,
        setting(
            "columns",
            "Of each measure in a wide table, as in 'count={approach}Z,occupancy={approach}B'.",
            metavar="TEXT",
        ),
    ] = None
    sum_over: Annotated[
        str | None,
        setting("sum-over", "Columns that split a reading, as Class+Turn.", metavar="NAMES"),
    ] = None
    stamped: Annotated[
        Stamped | None, setting("stamped", "Which end of its interval a time gives.")
    ] = None
    times_in: Annotated[
        str | None,
        setting(
            "times-in",
            "The files' time zone, such as UTC, unless it is the site's.",
            metavar="ZONE",
        ),
    ] = None
    clock_unit: Annotated[
        ClockUnit | None, setting("clock-unit", "Of a time of day that is a number.")
    ] = None
    unit: Annotated[Unit | None, setting("unit", "Of the values in the files.")] = None
    absent: Annotated[
        Absent | None, setting("absent", "zero: the files leave out rows that would be 0.")
    ] = None
    date_order: Annotated[DateOrder | None, setting("date-order", "How to read 3/4/2026.")] = None
    encoding: Annotated[
        str | None, setting("encoding", "Of CSV files.", metavar="NAME", show_default="utf-8")
    ] = None
    detectors: Detectors = None
    date: SumoDate = None
    since: Annotated[
        datetime | None, _moment("Pass over rows before this, such as 2026-03-02.")
    ] = None
    until: Annotated[datetime | None, _moment("Pass over rows from this on.")] = None

    def mapping(self, remembered: FeedMapping) -> FeedMapping:
        """An empty text takes a remembered one back."""
        given = _given(
            **{field.name: getattr(self, field.name, None) for field in fields(remembered)}
        )
        if self.detectors:
            from ...streaming.readers.feeds.controller_log import read_channels
            from ...streaming.readers.feeds.sumo import read_detector_lanes
            from ...streaming.readers.files import first_bytes

            if first_bytes(self.detectors).startswith(b"<"):
                given["detector_lanes"] = read_detector_lanes(self.detectors)
            else:
                given["channels"] = read_channels(self.detectors, self.encoding)
        if self.intersection_column or self.approach_column:
            given.setdefault("detector_column", None)
        return replace(remembered, **{name: value or None for name, value in given.items()})


@dataclass(frozen=True)
class Setup:
    """The options that were given, on top of those that the state folder remembers."""

    site: Site
    measure: Measure | None
    """None if the feed may decide."""
    network: "Network | None"
    feed_options: FeedOptions
    mapping: FeedMapping
    measure_given: bool = False
    """If so, a feed must hold it."""
    zone_known: bool = True

    @classmethod
    def of(
        cls, state: Path | None, options: SiteOptions, feed: FeedOptions | None = None
    ) -> "Setup":
        """Stores nothing. `state` need not exist yet."""
        from ...streaming.calendar import check_timezone
        from ...streaming.former_ids import Renames
        from ...streaming.network import by_controller
        from ...streaming.readers.networks import read_network
        from ...streaming.store import Store

        given = _given(
            measure=options.measure,
            tick_s=options.tick,
            lateness_s=options.lateness,
            timezone=options.timezone,
            holidays=options.holidays,
            keep_days=options.keep_days,
            zones=options.zones,
            anomalies_a_day=options.anomalies_a_day,
        )
        site, measure, network, mapping = Site(), options.measure, None, FeedMapping()
        former = Renames()
        if state and Store.exists(state):
            with Store.reading(state) as store:
                site, network, former = store.site(), store.network(), store.former_ids()
                mapping = store.load(FeedMapping) or mapping
                if store.measures():
                    measure = measure or site.measure
                    if feed and measure is not site.measure:  # the files hold another one
                        mapping = replace(mapping, value_column=None, unit=None, absent=None)
                        del given["measure"]
                _check_fixed(store, replace(site, **given))
        site = replace(site, **given, tick_inferred=site.tick_inferred and not options.tick)
        check_timezone(site.timezone)
        if options.holidays:
            from ...streaming.calendar import check_holidays

            check_holidays(options.holidays)
        joined = by_controller(network, options.intersections)
        if options.network:
            network = read_network(options.network, nodes=options.nodes, by_controller=joined)
            network = network.renamed(former) if former else network
        elif joined != by_controller(network):
            raise InputError("--intersections says how to read a SUMO network; add --network")
        feed = feed or FeedOptions()
        mapping, zoned = feed.mapping(mapping), bool(options.timezone) or site.timezone != "UTC"
        return cls(site, measure, network, feed, mapping, bool(options.measure), zoned)

    def read(self, paths: list[Path], *, needs_tick: bool = True) -> "Feed":
        from ...streaming.readers.feeds import read_feed

        date = self.feed_options.date
        return read_feed(
            paths,
            site=self.site,
            measure=self.measure,
            network=self.network,
            mapping=self.mapping,
            date=date.date() if date else None,
            since=self.feed_options.since,
            until=self.feed_options.until,
            needs_tick=needs_tick,
            needs_measure=self.measure_given,
        )

    def doubts(self, feed: "Feed") -> Iterator[str]:
        """What was assumed in reading a feed, and may be wrong."""
        from ...streaming.ids import ALIKE, alike

        if feed.sources.local_times and not self.zone_known:
            yield "times have no offset and were read as UTC; if they are local, add --timezone"
        if pair := alike(feed.approaches):
            yield ALIKE.format(*pair)
        for conflicts in (part.conflicts for part in feed.parts if part.conflicts.count):
            yield (
                f"{conflicts.count:,} readings have rows that differ, and the largest was taken: "
                f"{conflicts.example}"
            )

    def save(self, store: "Store", site: Site) -> None:
        """Into the open transaction. `site` is ours, with what the feed has settled."""
        store.save(self.settled(store, site))
        if self.network:
            store.save(self.network)

    def settled(self, store: "Store", site: Site) -> Site:
        """The site as it is to be stored. The mapping is stored here."""
        site = replace(site, measure=self.site.measure if self.measure else site.measure)
        _check_fixed(store, site)
        if self.measure in (None, site.measure):  # the mapping is that of the site's own measure
            store.save(self.mapping)
        return site


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_fixed(store: "Store", wanted: Site) -> None:
    stored = store.site()
    for field, option in _FIXED.items():
        if getattr(stored, field) != getattr(wanted, field) and store.measures():
            remedy = "change it with `modewatch site set`"
            raise StateError(
                f"{store.folder}: its {option} is {getattr(stored, field)}, and not "
                f"{getattr(wanted, field)}; leave out --{option}, or "
                + ("use a new state folder" if field == "measure" else remedy)
            )

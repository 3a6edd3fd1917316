"""What `modewatch check` prints."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from ...models.incidents.watch import LONGEST_TICK_S, watches
from ...models.measures import PLAN, RULES, Measure
from ...models.time_zones import time_zone
from ...streaming.network import Network
from ...streaming.queries.feed_check import FeedCheck, FeedFault
from ...streaming.readers.feeds import Feed
from ...streaming.refit.thresholds import FIRST_ROWS, FIRST_S, enough_history
from ...streaming.site import DAY_S
from ..output import duration

SHOWN = 5  # of each list
_NO_CADENCE = "unknown, since no approach reports twice within a day; add --tick SECONDS"
_FAULTS = {
    "Silent": ("missing",),
    "Stuck": ("stuck_at_zero", "stuck_at_value"),
    "Wild": ("implausible", "erratic"),
}

Section = tuple[str, list[str]]


def feed_report(
    feed: Feed,
    checked: FeedCheck,
    network: Network | None,
    doubts: Iterable[str],
    *,
    everything: bool,
) -> Iterator[Section]:
    site, approaches = feed.site, feed.approaches
    tick_s = site.tick_s or 0

    def clock(second: int) -> str:
        return f"{datetime.fromtimestamp(second, time_zone(site.timezone)):%Y-%m-%d %H:%M}"

    def listing(what: str, items: Sequence[str]) -> list[str]:
        shown = list(items if everything else items[:SHOWN])
        more = ["... --all lists the rest"] if len(shown) < len(items) else []
        return [f"{len(items):,} {what}", *shown, *more] if items else ["none"]

    def told(fault: FeedFault) -> str:
        what = f"{'/'.join(approaches[fault.column])} is {fault.kind.replace('_', ' ')}"
        if fault.found_s is None:
            return f"{what} throughout"
        return f"{what} for {duration(fault.duration_s)}, first at {clock(fault.found_s)}"

    start_s, end_s = feed.first_tick * tick_s, (feed.last_tick + 1) * tick_s
    intersections = {approach.intersection for approach in approaches}
    counts = feed.outcomes
    readings = feed.sources.readings.items()
    yield "Read as", [text + f" ({count} tables)" * (count > 1) for text, count in readings]
    unit = RULES[site.measure].unit + " a tick" * (site.measure is Measure.COUNT)
    estimated = ", estimated" * (site.estimated and site.measure.is_queue)
    also = [_other_measure(other) for other in feed.others]
    yield (
        "Measure",
        [
            f"{site.measure}{estimated}, up to {checked.highest:.4g} {unit}",
            *also,
        ],
    )
    yield "Cadence", [f"a tick every {tick_s} s" if feed.sources.tick_known else _NO_CADENCE]
    span = f"{clock(start_s)} to {clock(end_s)} {site.timezone}"
    yield "Span", [f"{span} ({duration(end_s - start_s)})"]
    signals = f"{len(intersections):,} intersection" + "s" * (len(intersections) > 1)
    yield "Detectors", [f"{len(approaches):,} approach{'es' * (len(approaches) > 1)} at {signals}"]
    totals = f"{counts.accepted:,} accepted, {counts.duplicate:,} duplicate"
    rejections = [
        f"{r.place}: {r.reason}" for r in feed.rejections[: None if everything else SHOWN]
    ]
    yield "Readings", [f"{totals}, {counts.rejected:,} rejected", *rejections]
    gaps = [f"{clock(start)} for {duration(end - start)}" for start, end in checked.gaps]
    yield "Gaps", listing("without any reading", gaps)
    for title, kinds in _FAULTS.items():
        yield title, listing("in all", [told(f) for f in checked.faults if f.kind in kinds])
    if log := feed.sources.log:
        faults = [
            f"channel {channel} of {device} has a fault from {clock(start)}"
            + (f" for {duration(end - start)}" if end else " on")
            for device, channel, start, end in sorted(
                log.faults, key=lambda f: f[2] - (f[3] or end_s)
            )
        ]
        yield "Faults", listing("that controllers report, and that are not measured", faults)
        if lacks := [*log.lacks()]:
            yield "Lacking", lacks
    unmapped = [f"{detector} is left out" for detector in feed.sources.unmapped]
    if network:
        strangers = sorted(intersections - {node.id for node in network.nodes})
        unmapped += [f"{stranger} is not in the network, so in no zone" for stranger in strangers]
    yield "Unmapped", listing("in all", unmapped)
    yield "History", [_history(len(feed), tick_s, feed.last_tick - feed.first_tick + 1)]
    if not watches(site.measure, tick_s):
        yield "Incidents", [f"cannot be seen: that takes queues or counts every {LONGEST_TICK_S} s"]
    if hints := [*doubts, *_hints(feed, checked)]:
        yield "Check", hints


def _other_measure(feed: Feed) -> str:
    where = len(
        {a.intersection for a in feed.approaches} if feed.measure == PLAN else feed.approaches
    )
    place, plural = ("intersection", "s") if feed.measure == PLAN else ("approach", "es")
    return f"{feed.measure} is stored too, for {where:,} {place}{plural * (where > 1)}"


def _history(measured: int, tick_s: int, spanned: int) -> str:
    if measured < FIRST_ROWS or not enough_history(spanned, tick_s):
        return f"too short to learn from: that takes {FIRST_S // 60} minutes and {FIRST_ROWS} ticks"
    if spanned * tick_s < DAY_S:
        return "enough for first modes; a whole day would show the night and both peaks"
    if spanned * tick_s < 7 * DAY_S:
        return "enough for a day's modes; a week would tell weekdays from the weekend"
    return "enough, with weekdays and weekends"


def _hints(feed: Feed, checked: FeedCheck) -> Iterator[str]:
    """About what the files cannot tell."""
    if feed.site.measure is Measure.OCCUPANCY and checked.highest <= 1:
        yield "no occupancy is above 1%; if they are fractions, add --unit fraction"
    alone = len({approach.intersection for approach in feed.approaches}) == len(feed.approaches)
    if alone and any("SUMO detectors" in text for text in feed.sources.readings):
        yield "each detector stands alone; to group them, add --network and --detectors"

"""The modes of a report's period: as announced where the engine ran, and else in hindsight."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from ...models.modes.library import Library
from ...models.timeline import VERDICT_NAMES, Stay, between
from ...streaming.events import NETWORK
from ...streaming.pipeline import Pipeline
from ...streaming.queries.hindsight import hindsight_between
from ...streaming.store import Store
from ...streaming.store.versions import Zonings
from .period import Period


@dataclass(frozen=True)
class Timelines:
    shown: dict[str, list[Stay]]
    """The network's, then each zone's, from the start of the period to its end."""
    hindsight: list[Stay]
    """The network's, all by the library in force."""
    announced: list[Stay]
    """All that was ever announced for the network, up to the latest tick."""
    live_s: int
    """How much of the period the engine ran through."""
    names: dict[str, str]
    """Of modes, as they are called today."""
    scopes: dict[str, str]
    """The names of the network and the zones."""
    current: Callable[[str], str]
    """Follows operators' merges."""

    @classmethod
    def of(cls, store: Store, library: Library | None, period: Period) -> "Timelines":
        pipeline = Pipeline(store)
        decisions, raw = pipeline.decisions, pipeline.timelines
        areas, now = library.areas if library else {}, pipeline.time or 0
        names = {stay.mode: stay.name for stays in raw.values() for stay in stays} | decisions.names
        names |= {mode.id: mode.name for area in areas.values() for mode in area.modes}
        # Up to the latest tick's end and including it, since a mode may just have begun there.
        announced = {s: _joined(decisions.stays(between(raw[s], 0, now + 1))) for s in raw}
        hindsight = []
        if library:
            hindsight = hindsight_between(store, areas[NETWORK], period.start, period.end)
        shown = {
            NETWORK: _overlaid(announced.get(NETWORK, []), partial(between, hindsight), period)
        }
        for scope, area in list(areas.items())[1:]:
            # Weeks of every zone's history would be slow to read, so there the library's stands in.
            learned = (
                partial(hindsight_between, store, area)
                if period.is_shift
                else partial(between, area.stays)
            )
            shown[scope] = _overlaid(announced.get(scope, []), learned, period)
        live = between(announced.get(NETWORK, []), period.start, period.end)
        zones = Zonings(store).names(pipeline.zoning) if pipeline.zoning else {}
        return cls(
            shown,
            hindsight,
            announced.get(NETWORK, []),
            sum(seconds_in(live).values()),
            names | VERDICT_NAMES,
            {NETWORK: "Network"} | zones,
            decisions.current,
        )


def seconds_in(stays: Iterable[Stay]) -> Counter[str]:
    """By mode."""
    time_s: Counter[str] = Counter()
    for stay in stays:
        time_s[stay.mode] += (stay.end or stay.start) - stay.start
    return time_s


def _overlaid(
    announced: Sequence[Stay], learned: Callable[[int, int], list[Stay]], period: Period
) -> list[Stay]:
    live = between(announced, period.start, period.end)
    first, last = (live[0].start, live[-1].end or 0) if live else (period.end, period.end)
    before = learned(period.start, first) if first > period.start else []
    after = learned(last, period.end) if last < period.end else []
    edges = Stay(period.start, period.start, "no_data"), Stay(period.end, period.end, "no_data")
    return between(_joined([edges[0], *before, *live, *after, edges[1]]), period.start, period.end)


def _joined(stays: Iterable[Stay]) -> list[Stay]:
    """With `no_data` in each hole, and neighbours in one mode as one stay."""
    joined: list[Stay] = []
    for stay in stays:
        end = joined[-1].end or 0 if joined else stay.start
        for part in [Stay(end, stay.start, "no_data")] * (end < stay.start) + [stay]:
            if joined and joined[-1].mode == part.mode:
                joined[-1] = joined[-1]._replace(end=part.end)
            else:
                joined.append(part)
    return joined

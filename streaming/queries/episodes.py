"""Incidents, detector faults and unusual modes as episodes, and the repair list."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import VALUE
from ...models.timeline import ALWAYS, EARLIEST, LATEST, between, holes, with_data
from ..events import (
    ENDINGS,
    INTERSECTION,
    NETWORK,
    DetectorFault,
    E,
    Episode,
    OpenEpisodes,
    ZoneEnded,
)
from ..refit.sample import evenly
from ..site import DAY_S
from ..store import Store
from ..store.checkpoints import Reached, Unheard, known_detectors
from ..store.events import EventLog
from ..store.history import History
from ..store.measured import GLANCE_ROWS
from ..store.versions import Edits
from ..ticks import Approach, ApproachIndex

FaultKey = tuple[str, str, str]
"""The intersection, the approach and the fault."""


def episodes(store: Store, beginning: type[E]) -> list[Episode[E]]:
    """All that there have been, in the order in which they were announced."""
    return OpenEpisodes().note(EventLog(store).of_types(beginning, ENDINGS[beginning], ZoneEnded))


def fault_episodes(store: Store, time: int) -> dict[FaultKey, list[Episode[DetectorFault]]]:
    """Those that were announced, and one for each detector that has been dead throughout.

    `time` is the end of the engine's latest tick, or 0.
    """
    by_fault = defaultdict(list)
    for episode in _as_history_shows(store, episodes(store, DetectorFault), time):
        by_fault[*episode.event.detector, episode.event.fault].append(episode)
    for (id_, approach), fault, since in _dead_throughout(store):
        event = DetectorFault(since, 0, 0, INTERSECTION, id_, id_, approach, fault)
        by_fault.setdefault((id_, approach, fault), [Episode(event)])
    in_use = {*known_detectors(store)} - Edits(store).decisions().retired_detectors
    return {
        key: sorted(own, key=lambda episode: episode.start)
        for key, own in by_fault.items()
        if key[:2] in in_use
    }


def _as_history_shows(
    store: Store, faults: list[Episode[DetectorFault]], time: int
) -> list[Episode[DetectorFault]]:
    """A detector is not missing once it reports on days that were learned, and so not watched."""
    history, index = History.of(store), ApproachIndex(store.approaches())
    stays = EventLog(store).timelines(NETWORK)[NETWORK]
    watched = with_data(between(stays, EARLIEST, time))
    for start, end in holes(watched, *ALWAYS):
        missing = [
            fault
            for fault in faults
            if fault.event.fault == "missing" and fault.start <= start < (fault.end or end)
            if fault.event.detector in index
        ]
        columns = np.array([index.column(fault.event.detector) for fault in missing], np.int64)
        for fault, back in zip(missing, _first_rows(history, columns, start, end), strict=True):
            if back < min(fault.end or end, end):
                if (fault.end or LATEST) > end + history.span_s:  # the engine still missed it
                    faults.append(Episode(replace(fault.event, time=end), fault.end))
                fault.end = int(back)
    return faults


def _first_rows(history: History, columns: Ints, start: int, end: int) -> Ints:
    """The end of each column's first row with a value well inside a period; else `end`."""
    first = np.full(len(columns), end)
    for span_s, starts in (
        history.overlapping(start + history.coarse_s, end) if len(columns) else ()
    ):
        for at in range(0, len(starts), GLANCE_ROWS):
            rows = history.read(starts[at : at + GLANCE_ROWS], columns, span_s)
            first = np.minimum(first, np.where(np.isnan(rows.level), end, rows.end[:, None]).min(0))
            if (first < end).all():
                break
    return first


def _dead_throughout(store: Store) -> Iterator[tuple[Approach, str, int]]:
    """For a day or more. The engine never saw them stir, so it cannot say that they stopped."""
    history, approaches = History.of(store), store.approaches()
    if not (period := history.period()):
        return
    known = set(approaches)
    for one in Unheard.of(store).approaches:
        if one.detector not in known and period[1] - one.since >= DAY_S:
            yield one.detector, "missing", one.since
    zero, stored = np.arange(len(approaches)), list(history.overlapping(*ALWAYS))
    for span_s, starts in stored:
        zero = zero[~(history.read(evenly(starts, GLANCE_ROWS), zero, span_s).level > 0).any(0)]
    first, seen_s = np.full(len(approaches), period[1]), np.zeros(len(approaches), np.int64)
    for span_s, starts in stored:
        for part in np.split(starts, range(GLANCE_ROWS, len(starts), GLANCE_ROWS)):
            if not len(zero):
                return
            values = history.read(part, zero, span_s).moments[:, VALUE]
            seen_s[zero] += span_s * (values == 0).sum(0)
            times = np.where(values == 0, part[:, None], period[1])
            first[zero] = np.minimum(first[zero], times.min(0))
            zero = zero[~(values > 0).any(0)]
    for column in zero[seen_s[zero] >= DAY_S]:
        yield approaches[column], "stuck_at_zero", int(first[column])


@dataclass(frozen=True)
class Repair:
    first: int
    latest: int
    """When the latest episode was found."""
    episodes: int
    duration_s: int
    open: bool


def repair_list(store: Store) -> list[tuple[FaultKey, Repair]]:
    """The open faults first, and then the longest."""
    time, history = Reached.of(store).time or 0, History.of(store)
    now = history.until() if history.goes_on_after(time) else time
    repairs = {
        key: Repair(
            first=ones[0].start,
            latest=ones[-1].start,
            episodes=len(ones),
            duration_s=sum(one.within_s(one.start, one.end or now) for one in ones),
            open=ones[-1].end is None,
        )
        for key, ones in fault_episodes(store, time).items()
    }
    return sorted(
        repairs.items(), key=lambda item: (not item[1].open, -item[1].duration_s, item[0])
    )

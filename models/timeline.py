"""A scope's timeline: its stays in modes, how they follow each other, and how long they last."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints

UNDECIDED = -1
"""Nothing new to say yet: the last verdict stands."""
LEARNING, UNKNOWN, NO_DATA = -2, -3, -4

VERDICT_IDS = {LEARNING: "learning", UNKNOWN: "unknown", NO_DATA: "no_data"}
VERDICT_NAMES = {"learning": "Learning", "unknown": "Unknown", "no_data": "No data"}
ANNOUNCED, HINDSIGHT = "announced", "hindsight"
EARLIEST, LATEST = ALWAYS = -(2**61), 2**61
"""No bound, in seconds or milliseconds. Their difference still fits an array."""


class Stay(NamedTuple):
    """Times are epoch seconds. Stays in time order leave no hole: a gap is a stay in `no_data`."""

    start: int
    end: int | None
    mode: str
    name: str = ""
    source: str = ""
    """`announced` or `hindsight`, where a query gives it."""


START = attrgetter("start")


def between(stays: Sequence[Stay], start: int, end: int) -> list[Stay]:
    """The parts of the stays from `start` to `end`. An open stay lasts until `end`."""
    ends = (end if stay.end is None else min(stay.end, end) for stay in stays)
    parts = zip(stays, ends, strict=True)
    return [
        s._replace(start=max(s.start, start), end=e) for s, e in parts if e > max(s.start, start)
    ]


def joined(stays: Iterable[Stay]) -> list[Stay]:
    """Neighbours in one mode, and from one source, as one stay."""
    whole: list[Stay] = []
    for stay in stays:
        last = whole[-1] if whole else None
        if last and (last.end, last.mode, last.source) == (stay.start, stay.mode, stay.source):
            whole[-1] = last._replace(end=stay.end)
        else:
            whole.append(stay)
    return whole


def with_data(stays: Iterable[Stay]) -> list[Stay]:
    return [stay for stay in stays if stay.mode != "no_data"]


def holes(stays: Iterable[Stay], start: int, end: int) -> Iterator[tuple[int, int]]:
    """The parts of a period that no stay covers."""
    for stay in stays:
        if start < min(stay.start, end):
            yield start, min(stay.start, end)
        start = end if stay.end is None else max(start, stay.end)
    if start < end:
        yield start, end


def with_no_data(stays: Sequence[Stay], *period: int) -> list[Stay]:
    """With `no_data` in each hole, from the first stay to the last or throughout a period."""
    start, end = period or ((stays[0].start, stays[-1].start) if stays else (0, 0))
    gaps = (Stay(*gap, "no_data", "No data", HINDSIGHT) for gap in holes(stays, start, end))
    return joined(sorted([*stays, *gaps], key=START))


def overlay(upper: Sequence[Stay], lower: Sequence[Stay]) -> list[Stay]:
    """The lower timeline shows through where the upper has no data, or no stay."""
    stays = with_data(upper)
    for layer in (with_data(lower), upper, lower):
        parts = []
        for start, end in holes(stays, *ALWAYS):
            first = max(bisect_right(layer, start, key=START) - 1, 0)
            parts += between(layer[first : bisect_left(layer, end, key=START)], start, end)
        stays = sorted(stays + parts, key=START)
    return joined(stay._replace(end=None) if stay.end == LATEST else stay for stay in stays)


def modes_at(stays: Sequence[Stay], times: Ints) -> NDArray[np.str_]:
    """`no_data` for a time in no stay."""
    which = np.searchsorted([stay.start for stay in stays], times, side="right")
    ends = np.array([0, *(LATEST if stay.end is None else stay.end for stay in stays)])
    modes = np.array(["no_data", *(stay.mode for stay in stays)])
    return modes[np.where(times < ends[which], which, 0)]


def transition_counts(stays: Sequence[Stay]) -> Counter[tuple[str, str]]:
    """How often one mode directly followed another."""
    return Counter(
        (before.mode, after.mode)
        for before, after in pairwise(stays)
        if before.mode not in VERDICT_NAMES and after.mode not in VERDICT_NAMES
    )


def transition_probabilities(counts: Counter[tuple[str, str]]) -> dict[tuple[str, str], float]:
    """Of going to the second mode, given that the first ends in a transition."""
    leaving: Counter[str] = Counter()
    for (source, _), count in counts.items():
        leaving[source] += count
    return {pair: count / leaving[pair[0]] for pair, count in sorted(counts.items())}


def dwell_times(stays: Sequence[Stay]) -> dict[str, list[int]]:
    """How long each visit to each mode lasted, in seconds.

    Visits at either end, and beside `no_data` or `learning`, are left out: their true length is
    unknown.
    """
    dwell_s = defaultdict(list)
    for before, stay, after in zip(stays, stays[1:], stays[2:], strict=False):
        cut_short = {before.mode, after.mode} & {"no_data", "learning"}
        if stay.mode not in VERDICT_NAMES and not cut_short:
            dwell_s[stay.mode].append(after.start - stay.start)
    return dict(dwell_s)


def exit_counts(stays: Sequence[Stay], modes: Sequence[str]) -> NDArray[np.float64]:
    """(mode, mode): how often the first gave way to another.

    A passage that fitted no mode hides nothing about where the traffic went.
    """
    counts = transition_counts([stay for stay in stays if stay.mode != "unknown"])
    return np.array([[counts[a, b] * (a != b) for b in modes] for a in modes], float)

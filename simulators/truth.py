"""Scoring the network's timeline against a file of true labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..models.evaluation import SAMPLE_S, Array, Scores, score_labels
from ..models.timeline import Stay
from ..streaming.errors import InputError
from ..streaming.readers.feeds.cells import Coded
from ..streaming.readers.feeds.times import SKIPPED, Clock, MonthFirstError
from ..streaming.readers.files import column_name
from ..streaming.readers.tables import Table, open_tables
from .schedules import RAMP

COLUMNS = ("start", "end", "label")
NO_MODE = ("unknown", "no_data", "learning")
LONGEST_TRUTH_S = 400 * 86_400


def read_truth(path: Path, timezone: str) -> list[Stay]:
    """The rows of `start,end,label`, in time order."""

    def score(cells: Sequence[str]) -> int:
        return len(set(COLUMNS) & set(map(column_name, cells)))

    def read(clock: Clock) -> list[Stay]:
        tables = open_tables(path, score=score, measure=None, encoding=None)
        stays = [stay for table in tables for stay in _stays(table, clock)]
        clock.finish()
        return sorted(stays)

    try:
        stays = read(Clock(timezone, None, "dmy"))
    except MonthFirstError:
        stays = read(Clock(timezone, None, "mdy"))
    if not stays or max(stay.end or 0 for stay in stays) - stays[0].start > LONGEST_TRUTH_S:
        raise InputError(f"{path}: give rows of start,end,label that span at most 400 days")
    return stays


def score_timeline(timeline: Sequence[Stay], truth: Sequence[Stay]) -> Scores | None:
    """With the keys of `score_labels`, or None if the timeline has no mode while the truth lasts.

    In a ramp, and where the truth has no row, only modes and switches are counted.
    """
    times = np.arange(truth[0].start, max(stay.end or 0 for stay in truth), SAMPLE_S)
    scenarios, labels = _sample(truth, times, (RAMP,)), _sample(timeline, times, NO_MODE)
    scored, known = scenarios >= 0, labels[labels >= 0]
    if not (labels[scored] >= 0).any():
        return None
    scores = score_labels(scenarios[scored], labels[scored])
    return scores | {"modes": len(set(known)), "switches": int(np.count_nonzero(np.diff(known)))}


def _stays(table: Table, clock: Clock) -> list[Stay]:
    if not set(COLUMNS) <= set(table.names):
        raise table.error(f"a truth has the columns {','.join(COLUMNS)}, as `simulate` writes it")
    stays = []
    for chunk in table.chunks([table.names.index(name) for name in COLUMNS], ()):
        start, end, label = map(Coded.of, chunk.columns)
        starts_ms, ends_ms = (
            clock.parse(times.texts, lambda _: table.place(None))[0][times.codes]
            for times in (start, end)
        )
        for row, line in enumerate(chunk.lines):
            if SKIPPED < starts_ms[row] <= ends_ms[row] and label[row]:
                stays.append(
                    Stay(int(starts_ms[row]) // 1000, int(ends_ms[row]) // 1000, label[row])
                )
            elif (end[row] or label[row]) and column_name(start[row]) != "start":
                raise InputError(
                    f"{table.place(line)}: a row needs a start, a later end and a label; "
                    "write it like 2026-03-02T07:00:00Z,2026-03-02T09:00:00Z,morning"
                )
    return stays


def _sample(stays: Sequence[Stay], times: Array, unlabelled: Sequence[str]) -> Array:
    """A number for the label in force at each time, or -1."""
    labels, numbers = np.full(len(times), -1), dict[str, int]()
    for stay in stays:
        first, stop = np.searchsorted(times, (stay.start, np.inf if stay.end is None else stay.end))
        if first < stop and stay.mode not in unlabelled:
            labels[first:stop] = numbers.setdefault(stay.mode, len(numbers))
    return labels

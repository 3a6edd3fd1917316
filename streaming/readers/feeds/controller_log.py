"""A signal controller's high-resolution log: detectors going on and off, as occupancy."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...binning.measurements import Measurements
from ..tables import Chunk
from .cells import Cells, Coded, as_text
from .spool import Spool

DETECTOR_OFF, DETECTOR_ON = 81, 82  # in the Indiana enumerations, which controllers share
DEFAULT_TICK_S = 60  # a shorter tick shows little but the signal's own phase
OTHER_EVENTS = "*"  # in place of a detector: they only show that the controller is logging


def event_cells(time: Coded, ids: tuple[Coded, ...], chunk: Chunk) -> Cells:
    """The value of an event is 1 for on, 0 for off and none for any other."""
    codes = as_text(chunk.columns[-1]).str.strip_chars().cast(pl.Float32, strict=False).to_numpy()
    switch = np.isin(codes, (DETECTOR_OFF, DETECTOR_ON))
    signal, channel = ids
    numbers = channel.texts.cast(pl.Float64, strict=False).cast(pl.UInt16, strict=False)
    detector = Coded(
        numbers.cast(pl.String).fill_null("").extend_constant(OTHER_EVENTS, 1),
        np.where(switch, channel.codes, np.uint32(len(channel.texts))),
    )
    values = np.where(switch, codes - DETECTOR_OFF, np.float32("nan"))
    return Cells(time, (signal, detector), values, chunk.lines, chunk.broken)


def occupancy(events: Spool, tick_s: int) -> Iterator[Measurements]:
    """The percentage of each tick for which each detector was on.

    A detector is measured from its first event, in the ticks in which its controller logs
    anything. Between two "on" events an "off" was lost, so that stretch is left out.
    """
    tick_ms = 1000 * tick_s
    named = [(n, a) for n, a in enumerate(events.approaches) if a.name != OTHER_EVENTS]
    numbers = np.full(len(events.approaches), -1)
    numbers[[n for n, _ in named]] = range(len(named))
    approaches = tuple(approach for _, approach in named)
    detectors = pl.DataFrame({"column": numbers, "signal": events.owners})
    detectors = detectors.filter(pl.col("column") >= 0)
    states = pl.DataFrame(schema={"column": pl.Int64, "before": pl.Float32})
    time, value, state = pl.col("time"), pl.col("value"), pl.col("state")
    for rows in events.windows(tick_ms):
        log = pl.DataFrame(
            {
                "time": rows.row_times_ms,
                "column": numbers[rows.columns],
                "signal": events.owners[rows.columns],
                "value": rows.values,
            }
        )
        starts = log.select("signal", time // tick_ms * tick_ms).unique().join(detectors, "signal")
        # On and off at one moment leave the state as it was, whichever was logged first.
        switches = log.filter(pl.col("column") >= 0).group_by("column", "time")
        spells = (
            switches.agg(pl.when(value.min() == value.max()).then(value.min()).alias("value"))
            .join(starts.drop("signal"), ["column", "time"], "full", coalesce=True)
            .join(states, "column", "left")
            .sort("column", "time")
            .with_columns(
                state=value.forward_fill().over("column").fill_null(pl.col("before")),
                tick=time // tick_ms * tick_ms,
            )
        )
        latest = spells.group_by("column").agg(before=state.last())
        states = pl.concat([states.join(latest, "column", "anti"), latest])
        same_tick = (pl.col("column", "tick").shift(-1) == pl.col("column", "tick")).name.suffix(
            "_"
        )
        follows = pl.all_horizontal(same_tick).fill_null(False)
        lost_off = follows & (state == 1) & value.shift(-1).eq_missing(1)
        length = pl.when(follows).then(time.shift(-1)).otherwise(pl.col("tick") + tick_ms) - time
        ticks = (
            spells.with_columns(length=length)
            .filter(state.is_not_null() & ~lost_off)
            .group_by("tick", "column")
            .agg(value=100 * pl.col("length").filter(state == 1).sum() / pl.col("length").sum())
            .sort("tick", "column")
        )
        times_ms, columns, percents = (column.to_numpy() for column in ticks)
        yield Measurements.of(times_ms, columns, percents, approaches)

"""The paper's graph of stations: edges and attributes from the trips between them."""

import numpy as np
from scipy.sparse import coo_array, triu

from ..arrays import Floats, Ints
from .attributes import Attribute

WEEK_HOURS = 168
THURSDAY_HOUR = 72  # of the week: the epoch began on one
DURATION_BIN_S, DURATION_BINS = 300, 24  # the last bin takes all longer trips


def trip_lengths(start: Ints, end: Ints, trips: Floats, least: int) -> tuple[Ints, Ints, Floats]:
    """The pairs that share at least so many trips, either way, and their lengths of 1 / trips."""
    size = max(start.max(), end.max()) + 1
    counts = coo_array((trips, (start, end)), shape=(size, size)).tocsr()
    pairs = triu(counts + counts.T, 1, format="coo")
    often = pairs.data >= least
    return pairs.row[often], pairs.col[often], 1 / pairs.data[often]


def station_attributes(
    start: Ints, end: Ints, trips: Floats, times: tuple[Ints, Ints, Ints] | None
) -> tuple[Attribute, ...]:
    """The share of round trips and, of departures and of arrivals, the week and the durations.

    `times` holds the local times of departure and arrival and the duration, in seconds. Without
    them, the share of departures among a station's trips stands in for the other four.
    """
    size = max(start.max(), end.max()) + 1
    left, came = (np.bincount(station, trips, size) for station in (start, end))
    round_trips = np.bincount(start, trips * (start == end), size) / np.maximum(left, 1)
    if times is None:
        return Attribute.scalars(round_trips), Attribute.scalars(left / np.maximum(left + came, 1))

    def tally(station: Ints, bins: Ints, width: int) -> Floats:
        return (
            np.bincount(station * width + bins, trips, size * width).reshape(size, -1).astype(float)
        )

    durations = np.clip(times[2] // DURATION_BIN_S, 0, DURATION_BINS - 1)
    attributes = [Attribute.scalars(round_trips)]
    for station, time_s in ((start, times[0]), (end, times[1])):
        week = tally(station, (time_s // 3600 + THURSDAY_HOUR) % WEEK_HOURS, WEEK_HOURS)
        attributes.append(Attribute.curves(week, band=1, shape_only=True))
        attributes.append(Attribute.histograms(tally(station, durations, DURATION_BINS)))
    return tuple(attributes)

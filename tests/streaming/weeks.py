"""A made-up town that goes by the clock: quarter-hourly counts, with days off and two peaks."""

from contextlib import contextmanager
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from modewatch.models.measures import Measure
from modewatch.simulators.planted_feeds import SIDES
from modewatch.simulators.rig import bench
from modewatch.streaming.site import Site
from modewatch.streaming.ticks import Approach, Ticks

ZONE = ZoneInfo("Europe/Berlin")
SITE = Site(measure=Measure.COUNT, tick_s=900, timezone=ZONE.key)
FIRST = date(2026, 3, 2)  # a Monday; the clocks go forward on the 29th
DAYS_OFF = {date(2026, 4, 3), date(2026, 4, 6), date(2026, 6, 4)}  # the last only in some states
APPROACHES = tuple(Approach(f"J{i}", side) for i in range(4) for side in SIDES)
COUNTS = {  # from north, east, south and west
    "night": (10, 10, 10, 10),
    "morning": (400, 120, 100, 120),
    "day": (120, 120, 120, 120),
    "evening": (100, 120, 400, 120),
}


def at(day, hour=0.0):
    return int(
        (datetime(day.year, day.month, day.day, tzinfo=ZONE) + timedelta(hours=hour)).timestamp()
    )


def regime(time):
    local = datetime.fromtimestamp(time, ZONE)
    if local.weekday() >= 5 or local.date() in DAYS_OFF:
        return "day" if 10 <= local.hour < 21 else "night"
    if not 7 <= local.hour < 21:
        return "night"
    return "morning" if local.hour < 9 else "evening" if 16 <= local.hour < 19 else "day"


def town(first, days, *planted):
    """Each planted item is a regime, a start and an end."""
    times = np.arange(at(first), at(first + timedelta(days)), 900)
    regimes = np.array([regime(time) for time in times.tolist()], object)
    for name, start, end in planted:
        regimes[(times >= start) & (times < end)] = name
    means = np.tile([COUNTS[name] for name in regimes], 4)
    values = np.random.default_rng(first.toordinal()).poisson(means).astype(np.float32)
    return Ticks(times // 900, APPROACHES, values)


@contextmanager
def learned(days=21, **options):
    with bench(tick_s=900, measure=Measure.COUNT, **options) as site:
        site.store.save(SITE)
        site.learn(town(FIRST, days))
        site.store.commit()
        yield site


def ids_of(area):
    """Each regime's mode, by its values."""
    values = area.prototypes.value.reshape(len(area.modes), -1, 4).mean(1)
    counts = {
        name: [row[SIDES.index(side)] for side in sorted(SIDES)] for name, row in COUNTS.items()
    }
    return {name: area.ids[np.abs(values - row).sum(1).argmin()] for name, row in counts.items()}

"""How often real feeds are called unusual from a cold start, and how many planted episodes are
found.

To plant one, two hours of a working day are replaced by two others. A delay cannot be under one
tick. The thresholds were chosen with Melbourne and Muenster's March to June in view.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np

from modewatch.models.forecast.time_of_day import DayType
from modewatch.streaming.calendar import SiteCalendar
from modewatch.streaming.events import Event

from .cities import City
from .data import markdown

PLANTS = {  # the hour at which the copy begins, and the one at which it is put
    "morning peak at 02:00": (7, 2),
    "midday at 02:00": (11, 2),
    "evening peak at 22:00": (16, 22),
    "night at 12:00": (2, 12),
    "evening at 08:00": (21, 8),
    "morning peak at 12:00": (7, 12),
}
PLANT_S = 7200


def started(events: list[Event]) -> list[Event]:
    return [event for event in events if event.type == "unusual_started"]


def calm(name: str, city: City, first: date, stop: date) -> tuple[object, ...]:
    with city.bench(zones=True) as site:
        site.replay(city.between(first, stop))
        found, zones = started(site.events()), len(site.library.areas) - 1
    levels, calendar = Counter(event.level for event in found), SiteCalendar.of(city.site)
    days = dict.fromkeys(f"{calendar.local(e.details['began_at']):%d %b}" for e in found)
    of_zones = f"{levels['zone']} among {zones}" if zones else ""
    return f"{name}, {(stop - first).days} days", levels["network"], of_zones, ", ".join(days)


def recall(city: City, first: date, middle: date, stop: date) -> Iterator[str]:
    calendar, size = SiteCalendar.of(city.site), PLANT_S // city.tick_s
    days = [middle + timedelta(n) for n in range((stop - middle).days)]
    days = [day for day in days if calendar.day_type(day) == DayType.WORKDAY]
    for hours in PLANTS.values():
        ticks, begins = city.between(middle, stop), []
        for day in days:
            times = [calendar.midnight(day) + 3600 * hour for hour in hours]
            source, target = np.searchsorted(ticks.numbers * city.tick_s, times)
            ticks.values[target : target + size] = ticks.values[source : source + size]
            begins.append(times[1])
        with city.bench() as site:
            site.learn(city.between(first, middle))
            site.replay(ticks, freeze=True)
            found = [event.time for event in started(site.events())]
        delays = [min((t - b for t in found if 0 < t - b <= PLANT_S), default=0) for b in begins]
        delays = [delay for delay in delays if delay]
        after = f", after {np.median(delays) / 60:.0f} min" if delays else ""
        yield f"{len(delays)} of {len(begins)}{after}"


def main() -> None:
    melbourne, first, stop = City.melbourne(), date(2006, 10, 1), date(2006, 10, 29)
    muenster = City.muenster()
    markdown(
        ("Feed", "Episodes of the network", "Of the zones", "On"),
        [
            calm("Melbourne", melbourne, first, stop),
            calm("Muenster", muenster, date(2015, 1, 1), date(2016, 1, 1)),
        ],
    )
    found = (
        recall(melbourne, first, date(2006, 10, 15), stop),
        recall(muenster, date(2015, 7, 13), date(2015, 9, 7), date(2015, 9, 21)),
    )
    rows = zip(map(str.capitalize, PLANTS), *found, strict=True)
    markdown(("Planted", "Found in Melbourne", "Found in Muenster"), rows)


if __name__ == "__main__":
    main()

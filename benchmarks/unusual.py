"""How often real weeks are called unusual, and how many planted episodes are found.

An episode is planted in the readings: two hours of a working day are replaced by two other hours
of the same day.
"""

import argparse
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from modewatch.models.modes.usual import DayType
from modewatch.streaming.calendar import SiteCalendar
from modewatch.streaming.events import Event

from .cities import City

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


def calm(name: str, city: City, first: date, stop: date) -> None:
    """From a cold start, learning as it goes."""
    with city.bench(zones=True) as site:
        site.replay(city.between(first, stop))
        found, zones = started(site.events()), len(site.library.areas) - 1
    levels, calendar = Counter(event.level for event in found), SiteCalendar.of(city.site)
    print(
        f"{name}, {(stop - first).days} days: {levels['network']} episodes of the network, "
        f"{levels['zone']} of its {zones} zones"
    )
    for event in found:
        when, details = calendar.local(event.details["began_at"]), event.details
        print(f"  {when:%a %d %b %H:%M} {event.scope}: {details['name']} ({details['reason']})")


def recall(name: str, city: City, first: date, middle: date, stop: date) -> None:
    calendar, size = SiteCalendar.of(city.site), PLANT_S // city.tick_s
    days = [middle + timedelta(n) for n in range((stop - middle).days)]
    days = [day for day in days if calendar.day_type(day) == DayType.WORKDAY]
    for plant, hours in PLANTS.items():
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
        print(f"{name}, {plant}: {len(delays)} of {len(begins)}{after}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", type=Path, help="the folder that holds the cities' feeds")
    feeds = parser.parse_args().feeds
    city, first, stop = City.melbourne(feeds), date(2006, 10, 1), date(2006, 10, 29)
    calm("Melbourne", city, first, stop)
    recall("Melbourne", city, first, date(2006, 10, 15), stop)
    city = City.muenster(feeds)
    calm("Muenster", city, date(2015, 1, 1), date(2016, 1, 1))
    recall("Muenster", city, date(2015, 7, 13), date(2015, 9, 7), date(2015, 9, 21))


if __name__ == "__main__":
    main()

"""Weeks of a real feed are learned, and the next days replayed.

There is no truth. The last column has the commonest modes at 03:00, 08:00, 12:00 and 17:30.
"""

import csv
import io
import statistics
import subprocess
import tempfile
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from .data import COMMAND, DATA, markdown

HOURS = (time(3), time(8), time(12), time(17, 30))
MUENSTER = ("--measure", "count", "--id-pattern", "MQ_{intersection}_{approach} (*)")

# The feed, its zone, its options, and the first day learned, replayed and left out.
CITIES = {
    "Melbourne": (
        "boroondara-scats-2006/plain/counts.csv.gz",
        "Australia/Melbourne",
        (),
        date(2006, 10, 2),
        date(2006, 10, 16),
        date(2006, 10, 23),
    ),
    "Muenster": (
        "muenster-signal-loops-2015/days/2015_0[23]*",
        "Europe/Berlin",
        MUENSTER,
        date(2015, 2, 23),
        date(2015, 3, 23),
        date(2015, 3, 30),
    ),
    "Los Angeles": (
        "los-loop-2012/plain/speeds.csv.gz",
        "America/Los_Angeles",
        (),
        date(2012, 3, 1),
        date(2012, 3, 6),
        date(2012, 3, 8),
    ),
}


def modewatch(*arguments: object) -> str:
    return subprocess.check_output([COMMAND, *map(str, arguments)], encoding="utf-8")


def week(feeds: Path, city: str) -> dict[date, tuple[list[str], list[str]]]:
    """Each replayed day's modes at `HOURS`, and all that it changed to, as `id name`."""
    path, zone, options, first, middle, last = CITIES[city]
    with tempfile.TemporaryDirectory() as state:
        common = (feeds / path, "--state", state, "--timezone", zone, *options)
        modewatch("learn", *common, "--since", first, "--until", middle)
        modewatch("replay", *common, "--since", middle, "--until", last)
        rows = csv.DictReader(io.StringIO(modewatch("export", "timeline", "--state", state)))
        stays = [row for row in rows if row["level"] == "network"]
    changes = [(datetime.fromisoformat(s["start"]), f"{s['mode']} {s['name']}") for s in stays]
    days = {}
    for day in (middle + timedelta(n) for n in range((last - middle).days)):
        moments = (datetime.combine(day, hour, ZoneInfo(zone)) for hour in HOURS)
        at = [[mode for start, mode in changes if start <= moment][-1] for moment in moments]
        days[day] = at, [mode for start, mode in changes if start.date() == day]
    return days


def main() -> None:
    rows = []
    for city, (*_, first, middle, last) in CITIES.items():
        days = week(DATA / "feeds", city)
        ids = {mode.split()[0] for _, modes in days.values() for mode in modes}
        switches = [len(modes) for _, modes in days.values()]
        weekdays = zip(*(at for day, (at, _) in days.items() if day.weekday() < 5), strict=True)
        rows.append(
            (
                city,
                f"{(middle - first).days} days from {first}, then {(last - middle).days}",
                len(ids),
                f"{min(switches)} to {max(switches)}",
                "; ".join(statistics.mode(modes).partition(" ")[2] for modes in weekdays),
            )
        )
    markdown(("Feed", "Learned, then replayed", "Modes", "Switches a day", "A weekday"), rows)


if __name__ == "__main__":
    main()

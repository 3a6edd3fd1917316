"""The site's local days: their clock, their weekends and their public holidays."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from ..models.arrays import Ints
from ..models.forecast.time_of_day import SLOT_S, CalendarIndex, DayType, TimeOfDay, sample
from ..models.time_zones import QUARTER_S, offsets_ms, time_zone
from ..models.timeline import Stay
from .errors import InputError
from .site import DAY_S, Site

if TYPE_CHECKING:
    from holidays import HolidayBase

NO_HOLIDAYS = "none"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_EPOCH = date(1970, 1, 1).toordinal()


def check_timezone(name: str, option: str = "--timezone") -> None:
    try:
        time_zone(name)
    except KeyError:
        raise InputError(
            f'{option}: "{name}" is not a time zone; give a name such as Europe/Berlin'
        ) from None


def check_holidays(code: str) -> str:
    """The proper spelling of a country, a region such as `DE-NW`, or `none`. Raises InputError."""
    if code.strip().lower() == NO_HOLIDAYS:
        return NO_HOLIDAYS
    country, *region = re.split(r"[-_/ ]+", code.strip(), maxsplit=1)
    country = {"UK": "GB"}.get(country.upper(), country.upper())
    if country not in _regions():
        raise InputError(
            f'--holidays: "{code}" names no country with known holidays; give a two-letter ISO '
            "code, with a region if there is one, such as FR, DE-NW or AU-VIC, or else none"
        )
    if not region:
        return country
    known = {name.upper(): name for name in _regions()[country]}
    if region[0].upper() not in known:
        choice = f", or add one of {', '.join(known.values())}" if known else ""
        raise InputError(
            f'--holidays: {country} has no region "{region[0]}"; give {country} alone{choice}'
        )
    return f"{country}-{known[region[0].upper()]}"


class SiteCalendar:
    """Without `holidays`, the time zone names the country."""

    def __init__(self, timezone: str, holidays: str | None = None) -> None:
        self.zone = time_zone(timezone)
        self._timezone, self._given = timezone, holidays
        self._offsets = lru_cache(1024)(self._offsets_s)
        self.day_type = lru_cache(1024)(self._day_type)
        self.may_be_off = lru_cache(1024)(self._may_be_off)

    @staticmethod
    def of(site: Site) -> "SiteCalendar":
        return site_calendar(site.timezone, site.holidays)

    @cached_property
    def code(self) -> str | None:
        """Whose public holidays count."""
        if self._given:
            return None if (code := check_holidays(self._given)) == NO_HOLIDAYS else code
        return _country_of(self._timezone)

    def holiday(self, day: date) -> str | None:
        """Its name, if it is a public holiday."""
        return self._public.get(day) if self._public is not None else None

    def _may_be_off(self, day: date) -> bool:
        """Whether it is a holiday here, or, if the region was not given, in any region."""
        return bool(self.holiday(day)) or any(day in region for region in self._regional)

    def type_name(self, type_: int) -> str:
        """Such as `Working days`."""
        if type_ == DayType.WORKDAY:
            return "Working days"
        if type_ == DayType.SATURDAY:
            return f"{WEEKDAYS[self._weekend[0]]}s"
        return f"{WEEKDAYS[self._weekend[-1]]}s" + " and holidays" * bool(self.code)

    @property
    def working_week(self) -> list[int]:
        """Its weekdays in their order, where 0 is Monday."""
        week = ((self._weekend[-1] + n) % 7 for n in range(1, 8))
        return [day for day in week if day not in self._weekend]

    def local(self, epoch_s: int) -> datetime:
        return datetime.fromtimestamp(epoch_s, self.zone)

    def midnight(self, day: date) -> int:
        """When a day begins, in epoch seconds."""
        return int(datetime.combine(day, time(), self.zone).timestamp())

    def locate(self, times: Ints) -> CalendarIndex:
        utc_days, of_time = np.unique(times // DAY_S, return_inverse=True)
        offsets = np.array([self._offsets(day) for day in utc_days.tolist()], np.int64)
        local = times + offsets.reshape(-1, 96)[of_time, times % DAY_S // QUARTER_S]
        days, of_time = np.unique(local // DAY_S + _EPOCH, return_inverse=True)
        types = np.array([self.day_type(date.fromordinal(d)) for d in days.tolist()], np.int64)
        return CalendarIndex(days[of_time], local % DAY_S // SLOT_S, types[of_time])

    def place(self, epoch_s: int) -> tuple[date, int]:
        """The date and the slot of one time."""
        local = self.local(epoch_s)
        return local.date(), (3600 * local.hour + 60 * local.minute) // SLOT_S

    def time_of_day(self, stays: Sequence[Stay], modes: Sequence[str]) -> TimeOfDay:
        times, mode = sample(stays, modes)
        return TimeOfDay(tuple(modes), times, mode, self.locate(times))

    def _day_type(self, day: date) -> DayType:
        if self.holiday(day):
            return DayType.SUNDAY
        worked = self._public is not None and day in self._public.weekend_workdays
        if worked or day.weekday() not in self._weekend:
            return DayType.WORKDAY
        return DayType.SUNDAY if day.weekday() == self._weekend[-1] else DayType.SATURDAY

    def _offsets_s(self, utc_day: int) -> Ints:
        """Of the local clock, in each quarter of an hour."""
        quarters = utc_day * DAY_S + np.arange(0, DAY_S, QUARTER_S)
        return offsets_ms(1000 * quarters, self._timezone) // 1000

    @cached_property
    def _weekend(self) -> list[int]:
        code = self.code or _country_of(self._timezone)
        return sorted(_holidays(code).weekend) if code else [5, 6]

    @cached_property
    def _public(self) -> "HolidayBase | None":
        return _holidays(self.code) if self.code else None

    @cached_property
    def _regional(self) -> "list[HolidayBase]":
        return [_holidays(f"{self.code}-{region}") for region in _regions_of(self.code)]


@cache
def site_calendar(timezone: str, holidays: str | None) -> SiteCalendar:
    return SiteCalendar(timezone, holidays)


def _holidays(code: str) -> "HolidayBase":
    import holidays

    country, _, region = code.partition("-")
    return holidays.country_holidays(country, region or None, language="en_US")


@cache
def _regions() -> dict[str, list[str]]:
    """By country. It loads every country, which takes a moment."""
    import holidays

    return holidays.list_supported_countries(include_aliases=False)


def _regions_of(code: str | None) -> Sequence[str]:
    return _holidays(code).subdivisions if code and "-" not in code else ()


def _country_of(timezone: str) -> str | None:
    """With the region where the time zone names that too, as Australia/Melbourne does."""
    folder = files("tzdata") / "zoneinfo"
    rows = (line.split("\t") for line in (folder / "zone.tab").read_text("utf-8").splitlines())
    zones = {row[2]: row for row in rows if not row[0].startswith("#")}
    lines = (folder / "tzdata.zi").read_text("utf-8").splitlines()
    links = {line.split()[2]: line.split()[1] for line in lines if line.startswith("L ")}
    # Old names such as US/Pacific are links. So are CET and EST, which name no country.
    if not (row := zones.get(timezone) or ("/" in timezone and zones.get(links.get(timezone, "")))):
        return None
    try:
        regions = _holidays(row[0]).subdivisions_aliases
    except NotImplementedError:
        return None
    region = regions.get(row[3]) if len(row) > 3 else None
    return f"{row[0]}-{region}" if region else row[0]

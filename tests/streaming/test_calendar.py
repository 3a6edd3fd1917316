from datetime import date, datetime

import numpy as np
import pytest

from modewatch.models.forecast.time_of_day import DayType
from modewatch.streaming.calendar import SiteCalendar, check_holidays
from modewatch.streaming.errors import InputError


@pytest.mark.parametrize(
    ("timezone", "code"),
    [
        ("Europe/Berlin", "DE"),
        ("Europe/Oslo", "NO"),
        ("Australia/Melbourne", "AU-VIC"),
        ("US/Pacific", "US"),
        ("UTC", None),
        ("CET", None),
    ],
)
def test_the_time_zone_names_the_country(timezone, code):
    assert SiteCalendar(timezone).code == code


def test_a_regional_holiday_is_certain_only_when_the_region_is_given():
    corpus_christi = date(2026, 6, 4)
    told, guessed, hamburg = (SiteCalendar("Europe/Berlin", c) for c in ("DE-NW", None, "DE-HH"))
    assert told.day_type(corpus_christi) == DayType.SUNDAY
    assert guessed.day_type(corpus_christi) == DayType.WORKDAY
    assert guessed.may_be_off(corpus_christi)
    assert not hamburg.may_be_off(corpus_christi)
    assert SiteCalendar("Europe/Berlin", "none").holiday(date(2026, 12, 25)) is None


def test_the_weekend_is_the_countrys_own():
    calendar = SiteCalendar("Asia/Jerusalem")
    friday_to_sunday = [calendar.day_type(date(2026, 1, day)) for day in (9, 10, 11)]
    assert friday_to_sunday == [DayType.SATURDAY, DayType.SUNDAY, DayType.WORKDAY]
    assert calendar.type_name(DayType.SATURDAY) == "Fridays"


@pytest.mark.parametrize("timezone", ["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_times_lie_on_the_local_clock_through_its_changes(timezone):
    calendar, times = SiteCalendar(timezone, "none"), np.arange(1774000000, 1775600000, 1777)
    local = [datetime.fromtimestamp(time, calendar.zone) for time in times.tolist()]
    found = calendar.locate(times)
    assert found.day.tolist() == [time.toordinal() for time in local]
    assert found.slot.tolist() == [12 * time.hour + time.minute // 5 for time in local]


def test_a_code_is_taken_as_typed_or_refused_with_the_choices():
    typed = " de_nw", "AU vic", "uk", "None"
    assert [check_holidays(code) for code in typed] == ["DE-NW", "AU-VIC", "GB", "none"]
    with pytest.raises(InputError, match=r'no region "NRW".*NW'):
        check_holidays("DE-NRW")
    with pytest.raises(InputError, match="two-letter"):
        check_holidays("Germany")

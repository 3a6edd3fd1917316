from datetime import time

import openpyxl
import pytest

from modewatch.streaming.errors import InputError
from modewatch.streaming.readers.timetables import read_timetable

ROWS = [
    ("Mon-Fri", "06:30", "AM"),
    ("Mon-Fri", "09:00", "Day"),
    ("Mon-Fri", "16:00", "PM"),
    ("Mon-Fri", "22:00", "Night"),
    ("Sat-Sun", "09:00", "Day"),
    ("Sat-Sun", "22:00", "Night"),
]
FORMS = {
    "as it is exported": "days,start,plan/" + "/".join(map(",".join, ROWS)),
    "a row a day": "Plan,Weekday,Time/"
    + "/".join(
        f"{plan},{day},{start}:00"
        for day in ("Monday", "Tue", "WED", "Thurs.", "Fr", "Saturdays", "Su")
        for days, start, plan in ROWS
        if (days == "Sat-Sun") == day.startswith("S")
    ),
    "a title, merged cells and a footnote": "Corridor timing, 2026;;/;;/Day(s);Start time;Pattern/"
    "Weekdays;0:00;Night/;6.30;AM/;9h;Day/;16h00;PM/;22.00;night/;;/"
    "Sat & Sun;9:00;Day/;22:00;Night/Checked by JS;;",
    "headings": "Day,Time,Plan/Monday to Friday,,/,6:30 AM,AM/,9 a.m.,Day/,4:00PM,PM/,10pm,Night/"
    "Weekend,,/,9:00 AM,Day/,10:00 PM,Night",
    "ranges over midnight": "Days,From,To,Plan/M-F,0630,0900,AM/M-F,900,1600,Day/M-F,1600,2200,PM/"
    "Mon-Thu Sun,2200,630,Night/Fri-Sat,2200,900,Night/Sat-Sun,900,2200,Day",
    "inclusive ends": "days,start,end,plan/Mon-Fri,00:00,06:29,Night/Mon-Fri,06:30,08:59,AM/"
    "Mon-Fri,09:00,15:59:59,Day/Mon-Fri,16:00,21:59,PM/Daily,22:00,23:59,Night/"
    "Sat-Sun,00:00,08:59,Night/Sat-Sun,09:00,21:59,Day",
    "exceptions": "Days,Hours,Plan/Every day,all other times,Night/Daily,09:00–22:00,Day/"
    "Working days,6:30-9 AM,AM/Working days,4-10 PM,PM",
    "a column a day": "Time,Mon,Tue,Wed,Thu,Fri,Sat,Sun/00:00,Night,Night,Night,Night,Night,Night,"
    "Night/06:30,AM,AM,AM,AM,AM,,/09:00,Day,Day,Day,Day,Day,Day,Day/16:00,PM,PM,PM,PM,PM,-,-/"
    "22:00,Night,Night,Night,Night,Night,Night,Night",
    "a blank corner": ",Mon-Fri,Weekend/06:30,AM,/09:00,Day,Day/16:00,PM,/22:00,Night,Night",
    "ticks": "Event,S,M,T,W,T,F,S,Hour,Min,Action/1,,X,X,X,X,X,,6,30,AM/2,X,X,X,X,X,X,X,9,0,Day/"
    "3,0,1,1,1,1,1,0,16,0,PM/4,Y,Y,Y,Y,Y,Y,Y,22,0,Night",
    "hours in each day's column": "Plan,Mon-Fri,Sat-Sun/AM,06:30-09:00,/Day,09:00-16:00,9-22/"
    'PM,16:00-22:00,/Night,"00:00-06:30, 22:00-24:00",0-9 and 22-24',
    "German": "Wochentag;Uhrzeit;Signalprogramm/Mo-Fr;6:30 Uhr;AM/täglich;9 Uhr;Day/Mo-Fr;16:00;PM/"
    "Montag bis Sonntag;22:00;Night",
    "a database's times, for each signal": "signal,days,start,plan/"
    + "/".join(f"{n},{d},1899-12-30 {s}:00,{p}" for n in (7, 8) for d, s, p in ROWS),
    "shares of a day": "days,start,plan/Mon-Fri,0.270833,AM/all,0.375,Day/Mon-Fri,0.666667,PM/"
    "all,0.916667,Night",
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "table.csv").write_text(text.replace("/", "\r\n"), "utf-8-sig")
        return read_timetable(path)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_table(read, form):
    table, notes = read(FORMS[form])
    assert (table.rows(), notes) == (ROWS, [])


def test_a_workbook_may_have_a_sheet_for_each_kind_of_day(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Signal timing"])
    for days, title in ("Mon-Fri", "Weekdays"), ("Sat-Sun", "Weekend"):
        sheet = book.create_sheet(title)
        sheet.append(["Start", "Plan"])
        for _, start, plan in (row for row in ROWS if row[0] == days):
            sheet.append([time.fromisoformat(start), plan])
    book.save(path := tmp_path / "table.xlsx")
    assert read_timetable(path)[0].rows() == ROWS


def test_what_is_left_out_or_filled_in_is_said(read):
    table, notes = read("day,time,plan/Mon-Fri,7:00,1.0/Mon-Fri,9:00,2.0/Holidays,0:00,9.0")
    assert (table.plans, table.plan_on(5, 8 * 3600)) == (["1", "2"], "2")
    assert "Holidays are left out" in notes[0] and 'Sat-Sun, so "2" runs on' in notes[1]


def test_a_bare_number_among_hours_and_minutes_is_minutes(read):
    rows = read("start,plan/15,A/730,B")[0].rows()
    assert rows == [("Mon-Sun", "00:15", "A"), ("Mon-Sun", "07:30", "B")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "gives no day of the week a plan"),
        ("day,start/Mon,7:00", 'line 1: there is no column "plan"'),
        ("day,start,plan/1,7:00,A", "line 2: .* from Sunday or from Monday"),
        ("day,start,plan/School days,7:00,A", '"School days" names no days'),
        ("day,start,plan/Mon,25:00,A", '"25:00" is no clear time'),
        ("day,start,plan/Mon,7.5,A", '"7.5" is no clear time'),
        ("day,start,plan/Mon,0.25,A", '"0.25" is no clear time'),
        ("day,start,plan/Mon,7:00,", "line 2: the plan is empty"),
        ("day,start,plan/Sat,Sun,7:00,A", "line 2: the row has more cells"),
        ("day,start,plan/Mon,7:00,A/Mon,,B", 'runs on Mon 07:00, and so does "A"'),
        ("day,start,plan/Mon-Fri,7:00,A/Fri,7:00,B", r'line 3: "B" .* Fri 07:00.*\(line 2\)'),
        ("start,end,plan/,,C/7:00,9:00,A/8:00,10:00,B", "runs on Mon 08:00, and so does"),
        ("start,end,plan/0:00,9:00,A/16:00,24:00,B", "line 2: no plan runs .* Mon 09:00"),
        ("zone,start,plan/N,7:00,A/N,9:00,B/S,8:00,A/S,9:00,B", '"N" and "S" have different'),
    ],
)
def test_a_table_that_is_unclear_is_refused_with_its_place(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)

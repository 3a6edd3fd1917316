"""What is particular to mapped, wide and daily tables, workbooks and JSON."""

import datetime as dt
import json
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from modewatch.models.measures import Measure
from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.readers.tables import delimited
from tests.streaming.readers.feeds.samples import HEADER, cells, iso, read, write, write_workbook

HOURS = ";".join(f"{hour}:00" for hour in range(24))
BERLIN = {"timezone": "Europe/Berlin", "measure": Measure.COUNT}


@pytest.mark.parametrize(
    ("column", "unit", "measure", "value"),
    [
        ("speed", "mph", Measure.SPEED, 0.805),
        ("Speed (mph)", None, Measure.SPEED, 0.805),
        ("speed", "m/s", Measure.SPEED, 1.8),
        ("queue_ft", None, Measure.QUEUE_M, 0.152),
        ("occupancy", "fraction", Measure.OCCUPANCY, 50),
    ],
)
def test_units_are_converted(column, unit, measure, value, tmp_path):
    path = write(tmp_path / "a.csv", f"time,detector,{column}", f"{iso(0)},D1,0.5")
    feed = read(path, mapping=FeedMapping(unit=unit))
    assert (feed.site.measure, cells(feed)) == (measure, {(0, "D1", "main"): value})


def test_a_mapping_for_other_files_leaves_a_plain_feed_alone(tmp_path):
    path = write(tmp_path / "a.csv", HEADER, f"{iso(0)},A,N,10")
    feed = read(path, mapping=FeedMapping(value_column="Length", unit="ft"))
    assert cells(feed) == {(0, "A", "N"): 10}


def test_a_file_for_each_detector_is_named_by_the_pattern(tmp_path):
    for name in ("speed_6005", "speed_t13", "notes"):
        write(tmp_path / f"{name}.csv", "timestamp,speed", f"{iso(0)},{len(name)}")
    feed = read(tmp_path, mapping=FeedMapping(id_pattern="*_{intersection}"))
    assert cells(feed) == {(0, "6005", "main"): 10, (0, "t13", "main"): 9}
    assert feed.sources.unmapped == ("notes",)


def test_the_first_of_two_detectors_may_start_hours_before_the_other(tmp_path):
    rows = [f"{iso(300 * n)},A,N,1" for n in range(5)]
    rows += [f"{iso(20_100 + 300 * n)},{name},N,1" for n in range(5) for name in "AB"]
    assert read(write(tmp_path / "a.csv", HEADER, *rows)).outcomes == Outcomes(accepted=15)


def test_a_file_a_day_gives_its_date_to_times_of_day(tmp_path):
    for day in (16, 17):
        write(tmp_path / f"q_202603{day}.csv", HEADER, f"08:00,A,N,{day}")
    feed = read(tmp_path, tick_s=7200)
    assert cells(feed, "2026-03-16T08:00Z") == {(0, "A", "N"): 16, (86_400, "A", "N"): 17}


def test_one_file_s_day_above_twelve_settles_the_order_in_all(tmp_path):
    for day in (11, 12, 13):
        write(tmp_path / f"{day}.csv", HEADER, f"3/{day}/2026 0:00,A,N,{day}")
    expected = {((day - 1) * 86_400, "A", "N"): day for day in (11, 12, 13)}
    assert cells(read(tmp_path), "2026-03-01T00:00Z") == expected


def test_the_decimal_mark_and_a_repeated_hour_carry_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1)
    values = {"0:30": "0,5", "1:00": "1.000", "1:30": "2", "01:00": "3", "01:30": "4"}
    rows = [f"2023-11-05 {clock};A;N;{value}" for clock, value in values.items()]
    feed = read(write(tmp_path / "a", HEADER.replace(",", ";"), *rows), timezone="America/Toronto")
    assert list(cells(feed).values()) == [0.5, 1000, 2, 3, 4]


def test_a_note_of_several_lines_in_another_column_is_no_row(tmp_path):
    rows = [f'{iso(0)},A,N,1,"loop cut,\nmended"', f"{iso(10)},A,N,2,"]
    assert read(write(tmp_path / "a.csv", f"{HEADER},note", *rows)).outcomes == Outcomes(accepted=2)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_can_be_named(encoding, tmp_path):
    (path := tmp_path / "a.csv").write_text(f"{HEADER}\n{iso(0)},Süd,N,1\n", encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert cells(read(path, mapping=FeedMapping(encoding=encoding))) == {(0, "Süd", "N"): 1}


def test_absent_rows_are_zero_only_where_the_intersection_reports(tmp_path):
    heard = {0: "AN BN", 900: "AS BN", 1800: "BN", 2700: "AN"}
    rows = [f"{iso(s)},{i},{a},5" for s, names in heard.items() for i, a in names.split()]
    feed = read(write(tmp_path / "a.csv", HEADER, *rows), mapping=FeedMapping(absent="zero"))
    assert [key for key, value in cells(feed).items() if not value] == [
        (900, "A", "N"), (2700, "A", "S"),
    ]  # fmt: skip


def test_since_and_until_are_on_the_local_clock(tmp_path):
    path = write(tmp_path / "a.csv", HEADER, *(f"{iso(3600 * n)},A,N,{n}" for n in range(5)))
    since, until = (dt.datetime.fromisoformat(f"2026-03-16 {hour}:00") for hour in ("09", "11"))
    feed = read(path, timezone="Europe/Berlin", since=since, until=until)
    assert list(cells(feed).values()) == [1, 2]


def test_a_wide_table_without_times_counts_from_the_date(tmp_path):
    path = write(tmp_path / "a.csv", "7738,7675", "60,61", "62,")
    mapping = FeedMapping(layout="wide", unit="km/h")
    feed = read(path, tick_s=300, date=dt.date(2012, 3, 1), mapping=mapping)
    assert cells(feed, "2012-03-01T00:00Z") == {
        (0, "7738", "main"): 60, (0, "7675", "main"): 61, (300, "7738", "main"): 62,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("values", "rejected"),
    [([0, 1, *range(3, 24)], 0), ([0, 1, "", *range(3, 24)], 0), (range(24), 1)],
    ids=["closed up", "left empty", "filled"],
)
def test_on_the_short_day_each_value_keeps_its_hour(values, rejected, tmp_path):
    path = write(
        tmp_path / "2015_03_29.csv", f"Name;{HOURS}", ";".join(map(str, ["D", *values, ""]))
    )
    feed = read(path, **BERLIN)
    hours = enumerate([0, 1, *range(3, 24)])
    assert cells(feed, "2015-03-29T00:00+01:00") == {(3600 * n, "D", "main"): h for n, h in hours}
    assert feed.outcomes == Outcomes(accepted=23, rejected=rejected)


def test_on_the_long_day_a_second_column_holds_the_repeated_hour(tmp_path):
    header = f"Day 2015-10-25;{HOURS}".replace(";2:00", ";2:00;2:00")
    feed = read(write(tmp_path / "a.csv", header, ";".join(map(str, ["D", *range(25)]))), **BERLIN)
    assert cells(feed, "2015-10-25T00:00+02:00") == {(3600 * n, "D", "main"): n for n in range(25)}


def test_a_detector_whose_name_starts_like_a_comment_is_kept(tmp_path):
    path = write(tmp_path / "2015-01-01.csv", f"Name;{HOURS}", "# checked; by hand", "#12;5")
    assert cells(read(path, **BERLIN), "2015-01-01T00:00+01:00") == {(0, "#12", "main"): 5}


def test_intervals_that_are_named_by_their_ends_are_stamped_with_their_starts(tmp_path):
    path = write(tmp_path / "a.csv", "date,loop,6:00,12:00,18:00,24:00", "2026-03-16,D,0,6,12,18")
    feed = read(path, measure=Measure.COUNT)
    assert cells(feed, "2026-03-16T00:00Z") == {(3600 * h, "D", "main"): h for h in (0, 6, 12, 18)}


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (
            ["When,Site No,Lane,Flow"],
            {},
            "--time-column When --intersection-column 'Site No' --approach-column Lane "
            "--value-column Flow --measure",
        ),
        (["timestamp,value"], {}, "--value-column value --id-pattern"),
        (["time,D1,D2"], {}, "--layout wide"),
        (["time,intersection,queue_m"], {}, "--detector-column"),
        (["time,detector,x"], {"value_column": "y"}, 'no column "y"; choose from "time"'),
        ([HEADER], {"unit": "mph"}, "mph is no unit of queue_m"),
        ([HEADER], {"id_pattern": "{road}"}, "needs {intersection} once"),
        (["time,detector,count", f"{iso(0)},D1,1"], {"id_pattern": "X{intersection}"}, "left out"),
        ([f"Name;{HOURS}", "D;1"], {"unit": "m"}, "no column holds the date"),
        ([f"2015-01-01;{HOURS}", "D;1", f"2015-01-02;{HOURS}"], {"unit": "m"}, "line 3: a diff"),
        (["time,A,B", f"{iso(0)},1,2", "time,B,A"], {"layout": "wide", "unit": "m"}, "line 3: a"),
    ],
)
def test_where_the_reader_cannot_tell_it_names_the_options(lines, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a.csv", *lines), mapping=FeedMapping(**options))


def formatted(path, rows, **formats):
    book = openpyxl.load_workbook(write_workbook(path, Data=rows))
    for cell, number_format in formats.items():
        book["Data"][cell].number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(("value", "shown"), [(0.42, "0%"), (42, '0"%"'), (42, r"0.0\ \%")])
def test_a_workbook_s_cells_mean_what_they_show(value, shown, tmp_path):
    header = ["Date", "Time", "Intersection", "Approach", "Occupancy"]
    row = [dt.date(2026, 3, 16), dt.time(7), 970, 1.0, value]
    path = formatted(tmp_path / "a.xlsx", [header, row], C2="00000", E2=shown)
    assert cells(read(path)) == {(0, "00970", "1"): 42}


def test_times_that_drifted_as_they_were_filled_down_keep_their_ticks(tmp_path):
    clock = dt.time(23, 44, 59, 995_000)
    times = [clock, dt.datetime.combine(dt.date(2026, 3, 16), clock), 1]  # a whole day is 24:00
    rows = [
        HEADER.split(","),
        *([time, "A", name, 5] for time, name in zip(times, "NES", strict=True)),
    ]
    feed = read(formatted(tmp_path / "2026-03-16.xlsx", rows, A4="h:mm"), tick_s=900)
    ticks = {name: second for second, _, name in cells(feed, "2026-03-17T00:00Z")}
    assert ticks == {"N": -900, "E": -900, "S": 0}


@pytest.mark.parametrize(
    "columns",
    [
        {"time": [1773644400000], "intersection": [970.0]},
        {"time": [1773644400 * 10**9], "intersection": [b"970"]},
        {
            "date": ["2026-03-16"],
            "time": [dt.timedelta(hours=7)],
            "intersection": [Decimal("970.00")],
        },
    ],
)
def test_parquet_s_types_serve_as_ids_and_times(columns, tmp_path):
    pl.DataFrame(columns | {"approach": [1], "count": [5]}).write_parquet(tmp_path / "a.parquet")
    assert cells(read(tmp_path / "a.parquet")) == {(0, "970", "1"): 5}


def test_ids_that_pandas_saved_as_floats_are_those_of_the_network(tmp_path):
    path = write(tmp_path / "a.csv", HEADER, f"{iso(0)},970.0,1.0,5", f"{iso(0)},971.0,1.1,6")
    assert cells(read(path)) == {(0, "970", "1.0"): 5, (0, "971", "1.1"): 6}


def test_a_broken_json_line_spoils_no_other(tmp_path):
    good = [json.dumps({"time": iso(s), "intersection": "A", "queues": {"N": 1}}) for s in (0, 10)]
    feed = read(write(tmp_path / "a.jsonl", good[0], '{"q":', "null", good[1]))
    assert feed.outcomes == Outcomes(accepted=2, rejected=2)
    assert feed.rejections[0].place.endswith("line 2")


@pytest.mark.parametrize("name", ["example.jsonld", "example-normalized.jsonld"])
@pytest.mark.parametrize(
    ("measure", "value"), [(None, 197), (Measure.OCCUPANCY, 76), (Measure.SPEED, 52.6)]
)
def test_the_ngsi_examples_give_each_measure(name, measure, value, shared):
    path = shared(f"feeds/ngsi-ld-format-samples/{name}")
    feed = read(path, measure=measure, timezone="Europe/Madrid")
    [((second, _, lane), found)] = cells(feed, "2016-12-07T11:10Z").items()
    assert (second, lane, found) == (0, "1", value)


def test_melbourne_s_original_layout_is_its_plain_copy(shared):
    folder, timezone = shared("feeds/boroondara-scats-2006"), "Australia/Melbourne"
    original = read(
        folder / "scats_october_2006_with_neighbours.csv.gz",
        timezone=timezone,
        measure=Measure.COUNT,
        mapping=FeedMapping(intersection_column="SCATS Number", approach_column="VR Internal Loc"),
        until=dt.datetime.fromisoformat("2006-10-29"),
    )
    plain = read(folder / "plain/counts.csv.gz", timezone=timezone)
    assert (original.digest, original.outcomes) == (plain.digest, plain.outcomes)

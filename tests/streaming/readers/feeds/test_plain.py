"""A plain feed needs no option, however it was saved."""

import gzip

import pytest

from modewatch.models.measures import Measure
from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import Outcomes
from tests.streaming.readers.feeds.samples import HEADER, T0, cells, iso, read, write

EXPECTED = {
    (second, name, approach): value + second
    for second in (0, 10, 20)
    for name, approach, value in (("Süd 1", "N", 1.5), ("Süd 1", "S", 0), ("007", "N", 1200.25))
}


def table(separator=",", time=iso, number=str, header=HEADER, order=(0, 1, 2, 3)):
    rows = [header.split(",")]
    rows += [[time(second), *ids, number(value)] for (second, *ids), value in EXPECTED.items()]
    return "".join(separator.join(row[i] for i in order) + "\n" for row in rows)


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(".,", ",."))


SAVED = {
    "tidy": table(),
    "no final newline": table().rstrip(),
    "Windows": "\ufeff" + table().replace("\n", "\r\n"),
    "old Mac": table().replace("\n", "\r"),
    "tabs": table("\t"),
    "spaces after commas": table(", "),
    "German": table(";", lambda s: iso(s, "%d.%m.%Y %H:%M:%S"), german),
    "American": table(",", lambda s: iso(s, "%m/%d/%y %I:%M:%S %p"), lambda v: f'"{v:,}"'),
    "month names": table(time=lambda s: iso(s, "%d-%b-%Y %H:%M:%S")),
    "offset": table(time=lambda s: iso(s + 19_800, "%Y-%m-%dT%H:%M:%S.000+05:30")),
    "compact": table(time=lambda s: iso(s, "%Y%m%dT%H%M%SZ")),
    "epoch seconds": table(time=lambda s: f"{T0 + s:.0f}"),
    "epoch milliseconds": table(time=lambda s: f"{1000 * (T0 + s):.0f}"),
    "pasted from a page": table().replace(" ", "\xa0", 1),
    "header case": table(header=" Time,INTERSECTION,Approach ,Queue (m)"),
    "column order": table(order=(3, 2, 0, 1)),
    "title rows": "Queues by time, intersection and approach\n\n,,,\n" + table(),
    "separator hint": "sep=;\n" + table(";"),
    "blank rows and comments": table().replace("\n", "\n\n,,,\n# checked\n", 2),
    "repeated header": table() + HEADER + "\n",
    "trailing separators": table().replace("\n", ",,\n"),
    "all quoted": '"' + table('","').replace("\n", '"\n"')[:-1],
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_way_of_saving_gives_the_same_ticks(saved, pack, tmp_path):
    path = tmp_path / "feed[1].csv"
    path.write_bytes(pack(SAVED[saved].encode()))
    feed = read(path)
    assert cells(feed) == EXPECTED
    assert feed.outcomes == Outcomes(accepted=9)
    assert (feed.site.measure, feed.site.tick_s) == (Measure.QUEUE_M, 10)


def test_quotes_inside_an_id_are_kept_and_those_around_it_are_not(tmp_path):
    path = write(tmp_path / "a.csv", HEADER, f'{iso(0)},"Süd ""1""", "N",5')
    assert cells(read(path)) == {(0, 'Süd "1"', "N"): 5}


def series(tmp_path, values, header=HEADER):
    rows = [f"{iso(10 * step)},A,N,{value}" for step, value in enumerate(values)]
    return write(tmp_path / "feed.csv", header, *rows)


@pytest.mark.parametrize("missing", ["-1", "", "NA", "NaN", "null"])
def test_a_missing_value_is_never_a_short_queue(missing, tmp_path):
    feed = read(series(tmp_path, [40, 45, missing, missing, 50]))
    assert cells(feed) == {(0, "A", "N"): 40, (10, "A", "N"): 45, (40, "A", "N"): 50}
    assert feed.outcomes == Outcomes(accepted=5)


@pytest.mark.parametrize("bad", ["65535", "inf", "12 m", "4,5"])
def test_a_bad_value_is_rejected_and_counted_with_its_line(bad, tmp_path):
    feed = read(series(tmp_path, [0, 80, bad, 30]))
    assert list(cells(feed).values()) == [0, 80, 30]
    assert feed.outcomes == Outcomes(accepted=3, rejected=1)
    assert feed.rejections[0].place.endswith("feed.csv, line 4")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "no readings"),
        (f"time,intersection,side,queue_m\n{iso(0)},A,N,1", "line 1.*approach"),
        (f"time,intersection,approach,length\n{iso(0)},A,N,1", "line 1.*queue_m"),
        (f"{HEADER},time\n{iso(0)},A,N,1,2", "two columns"),
        (f"{HEADER}\n07:00,A,N,1", 'line 2: "07:00" is not a date'),
        (f"{HEADER}\n3/4/2026 07:00,A,N,1", "line 2.*3 April or 4 March.*--date-order"),
        (f"{HEADER}\n13/4/2026 7:00,A,N,1\n4/13/2026 7:00,A,N,1", "line 3.*month first"),
        (f"{HEADER}\n{iso(0)},A,N,1.234".replace(",", ";"), "1234 or 1.234"),
        (f'{HEADER}\n{iso(0)},A,N,1\n{iso(10)},"A,N,1\n{iso(20)},A,N,1', "line 3.*quote"),
        (f"time,intersection,approach,count\n{iso(0)},A,N,1", "--tick"),
        (f"{HEADER}\n{iso(0)},A,N,-1", "empty or negative"),
        (f"time,intersection,approach,count\n{iso(0)},A,N,1\n{iso(200_000)},A,N,1", "--tick"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "feed.csv", text), needs_tick=True)


def test_damaged_and_missing_files_are_refused(tmp_path):
    path = tmp_path / "feed.csv"
    with pytest.raises(InputError, match="check the path"):
        read(path)
    path.write_bytes(gzip.compress(table().encode())[:-20])
    with pytest.raises(InputError, match="gzip data is damaged"):
        read(path)
    path.write_bytes(table().encode("cp1252"))
    with pytest.raises(InputError, match="not UTF-8"):
        read(path)


def test_the_measure_of_the_site_leads_and_must_be_there(tmp_path):
    path = series(tmp_path, ["1,50", "2,60"], header=f"{HEADER},speed")
    assert list(cells(read(path, measure=Measure.SPEED)).values()) == [50, 60]
    with pytest.raises(InputError, match="holds queue_m, but no count"):
        read(series(tmp_path, [1, 2]), measure=Measure.COUNT)


def test_a_misread_first_measure_refuses_the_file_and_a_further_one_only_itself(tmp_path):
    header = f"{HEADER},speed"
    with pytest.raises(InputError, match='"1 m" is not a number'):
        read(series(tmp_path, ["1 m,50", "2 m,60"], header=header))
    feed = read(series(tmp_path, ["1,fast", "2,slow"], header=header))
    assert (feed.others, feed.outcomes.rejected) == ([], 2)

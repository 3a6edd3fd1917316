"""`modewatch partition`."""

import csv
import itertools
import json
import re
import shlex
from pathlib import Path

import pytest
from ot import gromov
from typer.testing import CliRunner

from modewatch.services.cli import app
from modewatch.streaming.errors import InputError

# Eight signals in a row, of which the first three are jammed. One has an awkward name.
IDS = ["=1+1", *"bcdefgh"]
NAME = "<img src=x onerror=alert(1)></script>"
DOCS = Path(__file__).parents[2] / "docs"
TOWN = ["--network", "links.csv", "--nodes", "nodes.csv", "--feed", "feed.csv"]


@pytest.fixture(autouse=True)
def town(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    links = [f"{a},{b}" for a, b in itertools.pairwise(IDS)]
    nodes = [f"{id_},45,{9 + n / 1000},{NAME * (id_ == 'b')}" for n, id_ in enumerate(IDS)]
    feed = [
        f"2026-03-02T07:{minute:02}:00Z,{id_},{IDS[n - 1]},{(80 if n < 3 else 5) + minute % 3}"
        for minute in range(30)
        for n, id_ in enumerate([*IDS, "stranger"])
    ]
    Path("links.csv").write_text("\n".join(["from,to", *links]))
    Path("nodes.csv").write_text("\n".join(["id,lat,lon,name", *nodes]))
    Path("feed.csv").write_text("\n".join(["time,intersection,approach,queue_m", *feed]))


def partition(*args):
    result = CliRunner().invoke(app, ["partition", *args], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def commands(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    return [
        shlex.split(line) for line in re.findall(r"^modewatch partition (.*)", text, re.MULTILINE)
    ]


def table(name="zones.csv"):
    with Path(name).open() as file:
        return list(csv.DictReader(file))


def zones():
    return "".join(row["zone"] for row in table())


def test_chooses_says_what_it_chose_and_reports_strangers(modewatch):
    done = modewatch("partition", *TOWN, "--out", "zones.csv")
    assert zones() == "11122222"
    assert table()[0] == {"node": "'=1+1", "zone": "1"}
    assert done.stdout.startswith("k = 2 (chosen), alpha = 0.")
    assert "not in the network, and so in no zone: 1 (stranger)" in done.stderr


def test_roads_alone_decide_without_a_feed_or_at_alpha_1():
    for args in (["--network", "links.csv"], [*TOWN, "--alpha", "1"]):
        partition(*args, "-k", "2", "--out", "zones.csv")
        assert zones() == "11112222"


def test_the_sites_number_of_zones_stands_in_for_k():
    Path("modewatch.toml").write_text("zones = 4")
    partition("--network", "links.csv", "--out", "zones.csv")
    assert zones() == "11223344"


def test_only_unconnected_zones_may_have_two_pieces():
    Path("links.csv").write_text("from,to\n=1+1,d\nd,e\ne,f\nf,g\ng,h\nh,b\nb,c\n")
    partition(*TOWN, "-k", "2", "--alpha", "0", "--no-connected", "--out", "zones.csv")
    assert zones() == "11122222"
    partition(*TOWN, "-k", "2", "--alpha", "0", "--out", "zones.csv")
    assert zones() == "12211111"


def test_the_solver_can_be_pot(monkeypatch):
    calls, solve = [], gromov.semirelaxed_fused_gromov_wasserstein
    name = solve.__name__
    monkeypatch.setattr(gromov, name, lambda *a, **k: calls.append(name) or solve(*a, **k))
    partition(*TOWN, "-k", "2", "--alpha", "0.1", "--solver", "pot", "--out", "zones.csv")
    assert zones() == "11122222" and calls


def test_previous_zones_keep_their_ids_and_follow_the_traffic():
    rows = [f"{id_},{zone}" for id_, zone in zip(["'=1+1", *IDS[1:]], "WWWWWEEE", strict=True)]
    Path("zones.csv").write_text("\n".join(["node,zone", *rows]))
    result = partition(*TOWN, "--previous", "zones.csv", "--out", "zones.csv")
    assert zones() == "WWWEEEEE"
    assert "2 nodes moved" in result.stdout


def test_geojson_has_a_point_for_each_node_or_a_line_for_each_segment():
    partition(*TOWN, "-k", "2", "--out", "zones.geojson")
    second = json.loads(Path("zones.geojson").read_text())["features"][1]
    assert second["geometry"] == {"type": "Point", "coordinates": [9.001, 45]}
    assert second["properties"].items() >= {"node": "b", "zone": "1", "name": NAME}.items()
    partition(*TOWN, "-k", "2", "--segments", "--out", "zones.geojson")
    lines = json.loads(Path("zones.geojson").read_text())["features"]
    assert {line["geometry"]["type"] for line in lines} == {"LineString"}
    assert "".join(line["properties"]["zone"] for line in lines) == "1122222"


def test_stations_group_by_their_trips():
    pairs = ["a,b,900", "b,c,900", "a,c,900", "c,d,200", "d,e,900", "e,f,900", "d,f,900"]
    rounds = [f"{station},{station},5000" for station in "def"]
    Path("trips.csv").write_text(
        "\n".join(["start_station_id,end_station_id,trips", *pairs, *rounds])
    )
    [command] = commands("networks.md")
    partition(*command)
    assert zones() == "111222"


def test_the_sweep_covers_every_k_and_alpha():
    partition(*TOWN, "--sweep", "--out", "sweep.csv")
    rows = table("sweep.csv")
    assert len({(row["k"], row["alpha"], row["connected"]) for row in rows}) == 7 * 5 * 2
    assert {row["connectivity"] for row in rows if row["connected"] == "True"} == {"1.0"}


def test_pages_draw_offline_and_keep_names_as_text(page):
    partition(*TOWN, "-k", "2", "--out", "map.html")
    partition(*TOWN, "-k", "2", "--sweep", "--out", "sweep.html")
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(Path("map.html").absolute().as_uri())
    page.locator(".scatterlayer .point").nth(1).hover(force=True)
    assert "alert(1)></script>" in page.locator(".hovertext .line").all_text_contents()
    names = [f"Zone 1: Around {NAME} (3)", "Zone 2: Around f (5)"]
    assert page.locator(".legend label").all_text_contents() == names
    assert page.locator("img").count() == 0
    page.goto(Path("sweep.html").absolute().as_uri())
    page.locator(".scatterlayer .point").nth(9).wait_for()
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == faults == []


def cards(page):
    page.goto(Path("map.html").absolute().as_uri())
    return [card.locator("h2, li").all_inner_texts() for card in page.locator("article").all()]


@pytest.mark.parametrize("kind", [[], ["--segments"]])
def test_the_page_gives_each_zone_a_name_a_day_and_what_sets_it_apart(page, kind):
    """Friday and Saturday. The west has 10 cars in 15 minutes, and 70 in Friday's morning peak."""

    def count(day, hour, n):
        return 30 if n > 3 else 70 if day == 6 and 7 <= hour < 9 else 10

    feed = [
        f"2026-03-0{day}T{quarter // 4:02}:{quarter % 4 * 15:02},{IDS[n]},{IDS[n - 1]},{cars}"
        for day, quarter, n in itertools.product((6, 7), range(96), range(1, 8))
        if (cars := count(day, quarter // 4, n) + (-1) ** quarter)
    ]
    Path("feed.csv").write_text("\n".join(["time,intersection,approach,count", *feed]))
    partition(*TOWN, *kind, "--timezone", "Asia/Kolkata", "-k", "2", "--out", "map.html")
    west, east = sorted(cards(page), key=lambda card: NAME not in card[0])
    assert west[1:4] == [
        "Counts are 58% lower than in the rest of the network.",  # 12.5 against 30
        "On working days from 07:00 to 09:00, they are 2.3 times as high as elsewhere.",
        "On working days, counts are highest at 07:00.",
    ]
    assert east[0].endswith("Around f")
    assert east[1] == "Counts are 2.4 times as high as in the rest of the network."
    card = page.locator("article", has_text="58% lower")
    assert card.locator(".scale").inner_text().split() == ["280", "0"]  # vehicles an hour
    working, off = (
        line.evaluate("path => path.getBBox().height") for line in card.locator(".own").all()
    )
    assert (working, off) == pytest.approx((100 * 60 / 70, 0), abs=0.1)


def test_a_zone_of_stations_has_its_departures_through_the_day(page):
    trips = [
        f"{a},{b},2026-03-02 {hour:02}:10,2026-03-02 {hour:02}:20"
        for ids, hour in (("bcd", 8), ("efg", 17))
        for a, b in itertools.permutations(ids, 2)
    ]
    header = "start_station_id,end_station_id,start_time,end_time"
    Path("trips.csv").write_text("\n".join([header, *trips]))
    stations = "--trips", "trips.csv", "--nodes", "nodes.csv", "--min-trips", "1"
    partition(*stations, "-k", "1", "--out", "map.html")
    told = [line for card in cards(page) for line in card]
    assert "On working days, departures are highest at 08:00, against 17:00 elsewhere." in told


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([*TOWN, "--out", "zones.png"], "end the name in .csv or .geojson or .html"),
        ([*TOWN, "--out", "nowhere/zones.csv"], "no folder nowhere"),
        ([*TOWN, "--out", "feed.csv"], "also an input"),
        ([*TOWN, "-k", "9", "--out", "zones.csv"], "has 8 nodes"),
        ([*TOWN, "-k", "3", "--min-size", "3", "--out", "zones.csv"], "lower -k or --min-size"),
        (["--network", "links.csv", "--out", "map.html"], "give --nodes"),
        (["--network", "links.csv", "--sweep", "--out", "sweep.html"], "give --feed"),
        (["--out", "zones.csv"], "give --network or --trips"),
    ],
)
def test_a_request_that_cannot_work_is_refused(args, message):
    with pytest.raises(InputError, match=message):
        partition(*args)


def test_the_manuals_examples_run():
    for command in commands("zones.md"):
        partition(*command)
    assert zones() == "11122222"
    assert table("later.csv") == table()
    assert Path("zones.html").exists()
    exec((DOCS / "zones.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0], {})

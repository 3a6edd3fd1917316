"""`modewatch resilience`."""

import csv
import itertools
import json
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import networkx
import numpy as np
import pytest
from typer.testing import CliRunner

from modewatch.models.features.moments import MOMENTS, Rows
from modewatch.services.cli import app
from modewatch.streaming.edits import make_edit
from modewatch.streaming.edits.detectors import NewId, RenameDetectors
from modewatch.streaming.errors import InputError
from modewatch.streaming.events import IncidentStarted
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store
from modewatch.streaming.store.checkpoints import Communities
from modewatch.streaming.store.events import EventLog
from modewatch.streaming.store.history import History
from modewatch.streaming.ticks import Approach

# Ten nodes in a row, 79 m apart, and a lone one beyond. The flood covers c, and the fire j.
IDS = ["=1+1", *"bcdefghij"]
NAME = "<img src=x onerror=alert(1)></script>"
FIRE = "<i>fire.geojson"
TOWN = ["--network", "links.csv", "--nodes", "nodes.csv"]
BOTH = [*TOWN, "--hazard", "flood.geojson", FIRE, "-k", "2"]


def write_hazard(name, west, east):
    ring = [[west, 44.999], [east, 44.999], [east, 45.001], [west, 45.001], [west, 44.999]]
    Path(name).write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))


@pytest.fixture(autouse=True)
def town(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    links = [f"{a},{b}" for a, b in itertools.pairwise(IDS)]
    nodes = [f"{x},45,{9 + n / 1000},{NAME * (x == 'e')}" for n, x in enumerate([*IDS, "lone"])]
    Path("links.csv").write_text("\n".join(["from,to", *links]))
    Path("nodes.csv").write_text("\n".join(["id,lat,lon,name", *nodes]))
    write_hazard("flood.geojson", 9.0015, 9.0025)
    write_hazard(FIRE, 9.0085, 9.0095)


def resilience(*args, out="out.csv"):
    arguments = ["resilience", *map(str, args), "--out", out]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def communities():
    with Path("out.csv").open() as file:
        return {row["node"]: row["community"] for row in csv.DictReader(file)}


def printed(result):
    return [re.split(r"  +", line) for line in result.stdout.splitlines()]


def test_every_node_gets_a_community_and_the_stakes_are_printed():
    result = resilience(*BOTH)
    assert Path("out.csv").read_text().startswith("node,community\n'=1+1,")
    assert "".join(communities().values()) in ("11111222222", "22222111111")
    west, east = communities()["b"], communities()["lone"]
    for row in (
        [west, "5", "flood", "1 (20%)", "39 m", "2", "2"],
        [west, "5", "<i>fire", "0 (0%)", "513 m", "0", "0"],
        [east, "6", "all together", "1 (17%)", "79 m", "1", "0"],
        [west, "62%", "no", "4 cut off", "d-e", f"d to {NAME}"],
    ):
        assert row in printed(result)
    assert "islands, which join the nearest community: 1." in result.stderr


def test_hazards_may_be_listed_or_repeated_in_any_order():
    repeated = resilience(*TOWN, "--hazard", FIRE, "-k", "2", "--hazard", "flood.geojson")
    assert repeated.stdout == resilience(*BOTH).stdout


def test_a_node_without_a_position_has_a_community_but_is_never_called_inside():
    with Path("links.csv").open("a") as file:
        file.write("\nc,ghost")
    result = resilience(*TOWN, "--hazard", "flood.geojson", "-k", "1")
    assert communities()["ghost"] == "1"
    assert ["1", "12", "flood", "1 (8%)", "197 m", "3", "3"] in printed(result)
    assert "Nodes without a position" in result.stderr


def test_geojson_holds_nodes_critical_links_and_the_table():
    resilience(*BOTH, out="out.geojson")
    features = json.loads(Path("out.geojson").read_text())["features"]

    def find(**wanted):
        return next(f for f in features if f["properties"].items() >= wanted.items())

    node = find(kind="node", node="b")
    assert node["geometry"] == {"type": "Point", "coordinates": [9.001, 45]}
    assert node["properties"].items() >= {"flood: distance_m": 39.4, "flood: cut_off": True}.items()
    west = node["properties"]["community"]
    link = find(kind="critical_link", community=west, link="d-e", strands=4)
    assert link["geometry"]["coordinates"] == [[9.003, 45], [9.004, 45]]
    row = find(kind="community", community=west)["properties"]
    assert row.items() >= {"nodes": 5, "flood: inside": 1, "flood: cut_off": 2}.items()


def test_the_map_draws_offline_with_hazards_and_tables_and_keeps_names_as_text(page):
    resilience(*BOTH, out="map.html")
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(Path("map.html").absolute().as_uri())
    page.locator(".scatterlayer .point").first.wait_for()
    legend = page.locator(".legend label").all_text_contents()
    assert {"Cut off (2)", "<i>fire", "flood"} < {*legend}
    assert page.locator(".scatterlayer .js-fill").count() == 2
    assert f"d to {NAME}" in page.locator("td").all_text_contents()
    figure, table = (page.locator(x).first.bounding_box() for x in (".main-svg", "table"))
    assert figure["y"] + figure["height"] <= table["y"]
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == faults == []


def opened_map(page, *args):
    resilience(*args, out="map.html")
    page.goto(Path("map.html").absolute().as_uri())
    page.locator(".scatterlayer .point").first.wait_for()


def test_a_hazard_shows_through_a_larger_one_and_can_be_switched_off(page):
    write_hazard("storm.geojson", 9.001, 9.004)
    opened_map(page, *TOWN, "--hazard", "flood.geojson", "storm.geojson", "-k", "2")
    areas = page.locator(".scatterlayer .js-fill")
    below, above = (area.bounding_box()["width"] for area in areas.all())
    assert below == pytest.approx(3 * above, rel=0.05)
    hatches = page.locator("pattern path").evaluate_all("all => all.map(x => x.getAttribute('d'))")
    assert len({*hatches}) == 2
    page.get_by_text("storm", exact=True).first.click()
    assert areas.count() == 1


def test_a_critical_link_of_a_few_metres_has_a_mark_that_the_table_explains(page):
    with Path("links.csv").open("a") as links, Path("nodes.csv").open("a") as nodes:
        links.write("\nj,far")
        nodes.write("\nfar,45,9.5,")
    opened_map(page, *BOTH)
    marks = page.locator(".textpoint text")
    rows = page.locator("table", has_text="Critical links").locator("tbody td:first-child")
    assert marks.all_text_contents() == rows.all_text_contents() != []
    diamonds = page.locator(".trace", has=page.locator(".textpoint")).locator(".point")
    assert min(diamond.bounding_box()["width"] for diamond in diamonds.all()) >= 10


CUT_OFF = """selector => [...document.querySelectorAll(selector)].filter((one) => {
    const box = one.getBoundingClientRect();
    const frame = (one.closest("svg, div.legend") ?? document.body).getBoundingClientRect();
    return box.left < frame.left || box.right > Math.min(frame.right, innerWidth) + 1
        || box.bottom > frame.bottom + 1;
}).map((one) => one.textContent)"""


def test_no_label_is_cut_off_on_a_phone(page):
    long = "Massachusetts Avenue / Father Anthony Doherty Memorial Boulevard"
    Path("nodes.csv").write_text(Path("nodes.csv").read_text().replace(NAME, long))
    write_hazard(name := f"{'flood_' * 12}.geojson", 9.0015, 9.0025)
    page.set_viewport_size({"width": 390, "height": 844})
    opened_map(page, *TOWN, "--hazard", name, "-k", "2")
    hovered = []
    for point in page.locator(".scatterlayer .point").all():
        page.evaluate("Plotly.Fx.unhover('figure')")
        point.hover(force=True)
        hovered.append(page.locator(".hovertext").text_content())
        assert page.evaluate(CUT_OFF, ".hovertext, .textpoint, .legend text, .legend bdi") == []
    assert any("Boulevard" in text for text in hovered)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_map_and_all_of_its_legend_fit_the_paper(page):
    hazards = [f"surge_{n}.geojson" for n in range(30)]
    for name in hazards:
        write_hazard(name, 9.0015, 9.0025)
    opened_map(page, *TOWN, "--hazard", *hazards, "-k", "2")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    assert page.evaluate(CUT_OFF, ".point, .legend text, .legend bdi, td") == []
    assert page.locator(".legend").text_content().count("surge") == 30


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",45,", ",45.5,", "same id lie 55.6 km apart"),
        (r"\b([c-j])\b", r"x\1", 'lacks most of the site.s intersections, such as "c"'),
        (",45,", ",45.0003,", None),  # surveyed again
    ],
)
def test_a_state_folder_refuses_another_citys_network(old, new, message):
    with Store.writing(Path("state")) as store:
        store.save(read_network(Path("links.csv"), nodes=Path("nodes.csv")))
        store.commit()
    for file in Path("links.csv"), Path("nodes.csv"):
        file.write_text(re.sub(old, new, file.read_text()))
    with pytest.raises(InputError, match=message) if message else nullcontext():
        resilience(*TOWN, "--hazard", "flood.geojson", "--state", "state")
    with Store.reading(Path("state")) as store:
        assert (store.load(Communities) is None) == bool(message)


def test_the_sites_own_network_file_is_read_with_the_ids_that_it_has_now():
    with Store.writing(Path("state")) as store:
        store.save(read_network(Path("links.csv"), nodes=Path("nodes.csv")))
        store.save(Site(tick_s=60))
        store.save_approaches([Approach(id_, "in") for id_ in IDS[1:]], "queue_m")
        store.commit()
    renames = [NewId(intersection=id_, new_intersection=id_.upper()) for id_ in IDS[1:]]
    make_edit(Path("state"), RenameDetectors(renames=renames), by="me")
    resilience(*BOTH, "--state", "state")
    assert [*communities()][1:10] == [*"BCDEFGHIJ"]


def test_a_running_state_folder_lends_its_network_and_traffic_and_gets_the_result():
    write_hazard("everywhere.geojson", 8.9, 9.1)
    queues = np.where(np.arange(10) < 4, 80, 5).astype(np.float32)
    with Store.writing(Path("state")) as store:
        network = read_network(Path("links.csv"), nodes=Path("nodes.csv"))
        store.save(network)
        store.save(Site(tick_s=60))
        store.commit()
        asked = "--state", "state", "--hazard", "everywhere.geojson", "-k", "2"
        assert "no history yet" in resilience(*asked).stderr
        assert "".join(communities().values()) == "11111222222"

        store.save_approaches([Approach(id_, "in") for id_ in IDS], "queue_m")
        History(store, 60).add(Rows(60 * np.arange(9), 60, np.tile(queues, (9, MOMENTS, 1))))
        jams = [{"intersection": id_, "approach": "in"} for id_ in [*IDS[:4], "stranger"]]
        EventLog(store).add(
            IncidentStarted(0, 1, 1, "intersection", "", **x, began_at=0, value=90) for x in jams
        )
        store.commit()
        result = resilience(*asked)
        stored = store.load(Communities)
    jammed = stored.community_of["b"]
    assert [id_ for id_, number in stored.community_of.items() if number == jammed] == IDS[:4]
    assert stored.summaries[jammed - 1].startswith("4 nodes: 4 in a hazard area, 0 more cut off")
    assert [str(jammed), "4", "80.0", "4"] in printed(result)
    assert [str(3 - jammed), "6", "5.0", "0"] in printed(result)
    assert "Every node is inside everywhere" in result.stderr


def test_pce_can_be_chosen():
    resilience(*BOTH, "--method", "pce")
    assert re.fullmatch("1+2+|2+1+", "".join(communities().values()))


def run_without(packages, *args):
    hide = f"import sys; sys.modules.update(dict.fromkeys({packages}))"
    code = f"{hide}; from modewatch.services.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True)


def test_without_the_extra_the_command_says_what_to_install_and_others_work():
    extra = ["jax", "optax"]
    refused = run_without(extra, "resilience", *BOTH, "--method", "pce", "--out", "out.csv")
    assert refused.returncode == 2
    assert "pip install '.[resilience]'" in refused.stderr
    assert run_without(extra, "partition", *TOWN, "-k", "2", "--out", "map.html").returncode == 0


def test_the_default_method_needs_no_jax():
    assert run_without(["jax", "optax"], "resilience", *BOTH, "--out", "out.csv").returncode == 0


@pytest.mark.parametrize(
    ("args", "out", "message"),
    [
        (BOTH, "out.png", "end the name in .csv or .geojson or .html"),
        (BOTH, FIRE, "also an input"),
        ([*BOTH, "-k", "11"], "out.csv", "has only 10 nodes"),
        ([*BOTH, "absent.geojson"], "out.csv", "absent.geojson: No such file"),
        ([*BOTH, "--state", "absent"], "out.csv", "no state folder"),
        (["--hazard", FIRE], "out.csv", "give --network"),
        (["--network", "links.csv", "--hazard", FIRE], "out.csv", "no node has a position"),
    ],
)
def test_a_request_that_cannot_work_is_refused(args, out, message):
    with pytest.raises(InputError, match=message):
        resilience(*args, out=out)


def test_cambridge_is_cohesive_and_its_flooded_nodes_are_found(shared):
    folder = shared("networks/cambridge-ma")
    network = folder / "network.graphml.gz"
    result = resilience("--network", network, "--hazard", *folder.glob("flood_*"), "--seed", "7")
    graph, found = networkx.Graph(networkx.read_graphml(network)), communities()
    assert found.keys() == set(graph)
    graph.remove_edges_from(list(networkx.selfloop_edges(graph)))
    graph = graph.subgraph(max(networkx.connected_components(graph), key=len))
    groups = [{node for node in graph if found[node] == number} for number in "1234"]
    assert networkx.community.modularity(graph, groups, weight=None) >= 0.70
    assert np.mean([found[a] == found[b] for a, b in graph.edges]) >= 0.96
    for layer, inside in (("flood_100yr", 16), ("flood_500yr", 79)):  # as the data's source counts
        assert sum(int(r[3].split()[0]) for r in printed(result) if layer in r) == inside

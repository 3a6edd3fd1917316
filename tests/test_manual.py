"""The manual's commands, run as they are written. Those of other pages run beside their topics."""

import gzip
import json
import re
import shutil
from datetime import datetime, timedelta

import pytest

from modewatch.simulators.demo import FEED, NETWORK
from tests.manual import ROOT, commands, shell
from tests.services.running import serving, status, until
from tests.streaming import weeks


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the quick start has been run, up to `serve`."""
    folder = tmp_path_factory.mktemp("site")
    header, *rows = gzip.decompress(FEED.read_bytes()).decode().splitlines(keepends=True)
    for name, first, last in (("history.csv", "T00", "T02:50"), ("today.csv", "T02:50", "T03:10")):
        (folder / name).write_text("".join([header, *(r for r in rows if first <= r[10:] < last)]))
    (folder / "city.net.xml").write_bytes(gzip.decompress(NETWORK.read_bytes()))
    activate, *steps, serve = commands("../README.md", "history.csv").splitlines()
    assert (activate, serve) == (". .venv/bin/activate", "modewatch serve --state city")
    shell("\n".join(steps), folder)
    return folder


def test_the_quick_start_gives_a_timeline(site):
    assert "+01:00,,network,network,M2,Heavy around" in (site / "timeline.csv").read_text()


def test_the_requests_to_a_service(modewatch, program, site, tmp_path):
    program("curl")
    state = shutil.copytree(site / "city", tmp_path / "city")
    with serving(modewatch, "serve", "--state", state) as (_, client):

        def curl(page, word, rest=""):
            return shell(commands(page, word).strip() + rest, site, URL=str(client.base_url))

        assert json.loads(curl("http.md", "readings"))["waiting"] == 1
        assert json.loads(curl("controls.md", "edits"))["summary"] == 'Renamed M2 to "Going home".'
        assert curl("http.md", "stream", " | head -1") == "event: status\n"


def test_the_reports(site):
    shell(commands("report.md", "report"), site)
    assert [path.stat().st_size > 10_000 for path in site.glob("*.html")] == [True] * 3


def test_resilience_on_a_state_folder(site):
    flood = {"type": "Polygon", "coordinates": [[[0, 0], [500, 0], [500, 500], [0, 500], [0, 0]]]}
    (site / "flood.geojson").write_text(json.dumps(flood))
    shell(commands("resilience.md", "--state"), site)
    assert (site / "communities.csv").read_text().startswith("node,community\n")


def test_resilience_on_cambridge_prints_what_the_manual_shows(shared, tmp_path):
    for file in shared("networks/cambridge-ma").iterdir():
        (tmp_path / file.name.replace("network", "cambridge")).symlink_to(file)
    page = (ROOT / "docs" / "resilience.md").read_text()
    command, size = re.search(r"^\$ (.*)\n(.*)", page, re.MULTILINE).groups()
    assert shell(command, tmp_path).startswith(size)


def test_a_simulated_city_is_learned_and_scored(sumo, tmp_path):
    assert re.search(r"(?i)ari\D+0\.[5-9]", shell(commands("simulation.md", "evaluate"), tmp_path))


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page.parent / target if target else page, anchor)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text())
    ]

    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

    assert len(links) > 50
    assert [(f, a) for f, a in links if not f.exists() or (a and a not in anchors(f))] == []


def test_the_walk_through_goes_from_an_export_to_a_wall(modewatch, tmp_path):
    def export(name, ticks):
        rows = (
            f"{datetime.fromtimestamp(900 * number, weeks.ZONE):%F %R},{a[0]},{a[1]},{value:.0f}\n"
            for number, values in zip(ticks.numbers.tolist(), ticks.values, strict=True)
            for a, value in zip(ticks.approaches, values, strict=True)
        )
        (tmp_path / name).write_text("".join(["Timestamp,Site,Lane,Flow\n", *rows]))

    export("export.csv", weeks.town(weeks.FIRST, 14))
    export("today.csv", weeks.town(weeks.FIRST + timedelta(14), 1)[:35])
    (tmp_path / "links.csv").write_text("from,to\nJ0,J1\nJ1,J2\nJ2,J3\n")
    nodes = (f"J{n},52.5,13.{n},Street {n}\n" for n in range(4))
    (tmp_path / "nodes.csv").write_text("".join(["id,lat,lon,name\n", *nodes]))
    steps = (commands("first-site.md", word) for word in ("check", "learn", "rename"))
    shell("\n".join(steps), tmp_path)
    assert commands("first-site.md", "serve") == "modewatch serve --state city\n"
    with serving(modewatch, "serve", "--state", tmp_path / "city") as (_, client):
        shell(commands("first-site.md", "publish"), tmp_path, URL=str(client.base_url))
        until(lambda: status(client)["network"]["name"] == "Inbound peak", timeout_s=60)
        assert status(client)["site"] == "Our town"

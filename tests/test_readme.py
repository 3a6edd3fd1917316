import gzip
import os
import re
import subprocess
from pathlib import Path

from modewatch.simulators.demo import FEED, NETWORK

ROOT = Path(__file__).parents[1]


def test_the_quick_start_works(modewatch, tmp_path):
    header, *rows = gzip.decompress(FEED.read_bytes()).decode().splitlines(keepends=True)
    for name, first, last in (("history.csv", "T00", "T02:50"), ("today.csv", "T02:50", "T03:10")):
        (tmp_path / name).write_text(
            "".join([header, *(r for r in rows if first <= r[10:] < last)])
        )
    (tmp_path / "city.net.xml").write_bytes(gzip.decompress(NETWORK.read_bytes()))
    commands = re.findall(r"^modewatch (?!serve).*", (ROOT / "README.md").read_text(), re.MULTILINE)
    path = f"{modewatch.path.parent}{os.pathsep}{os.environ['PATH']}"
    for command in commands:
        subprocess.run(
            command, shell=True, check=True, cwd=tmp_path, env=os.environ | {"PATH": path}
        )
    assert len(commands) == 5
    assert "+01:00,,network,network,M2,Heavy around" in (tmp_path / "timeline.csv").read_text()


def test_every_link_in_the_manual_leads_to_a_file():
    links = [
        page.parent / target
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())
    ]
    assert len(links) > 20
    assert [link for link in links if not link.exists()] == []

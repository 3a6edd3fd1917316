"""The whole `resilience` command, on a made-up city with a river and twenty fires.

The second table holds the error that it states against exact centralities, with 1,000 sources of
8,000 nodes and five seeds.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from scipy.sparse import triu

from modewatch.models.resilience.centrality import FEWEST_SOURCES, centrality
from modewatch.services.output import write_table
from modewatch.simulators.planted_cities import City
from modewatch.streaming.readers.networks.geography import METRES_PER_DEGREE

from .data import COMMAND, markdown

CHECKED_NODES = 8000  # few enough for exact centralities
CORNERS = 20_000  # of the river's centre line


def write_city(folder: Path, nodes: int) -> None:
    """On the equator, with a winding river and twenty fires."""
    city = City.make(nodes, 4, seed=0)
    at, edges = city.positions / METRES_PER_DEGREE, triu(city.roads, format="coo")
    write_table(folder / "links.csv", ("from", "to"), np.transpose(edges.coords).tolist())
    places = [(node, *position) for node, position in enumerate(at.tolist())]
    write_table(folder / "nodes.csv", ("id", "lon", "lat"), places)
    width, along = at.max(), np.linspace(0, 1, CORNERS)
    river = shapely.LineString(width * np.column_stack((along, 0.3 + 0.1 * np.sin(20 * along))))
    fires = shapely.MultiPoint(at[:20]).buffer(width / 40)
    for name, area in (("flood", river.buffer(width / 100)), ("fire", fires)):
        (folder / f"{name}.geojson").write_text(json.dumps(area.__geo_interface__))


def run(nodes: int) -> None:
    command = [COMMAND, "resilience", "--out", "map.html"]
    command += ["--network", "links.csv", "--nodes", "nodes.csv"]
    command += ["--hazard", "flood.geojson", "fire.geojson"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as printed:
        write_city(Path(folder), nodes)
        start_s = time.perf_counter()
        _, status, used = os.wait4(subprocess.Popen(command, cwd=folder, stdout=printed).pid, 0)
        wall_s = time.perf_counter() - start_s
        if status:
            raise RuntimeError("the command failed")
        printed.seek(0)
        said = "; ".join(printed.read().split("\n\n")[0].splitlines()[1:])
    cpu_s, peak_gb = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9
    markdown(
        ("Nodes", "CPU", "Wall clock", "Peak memory", "The command says"),
        [(f"{nodes:,}", f"{cpu_s:.0f} s", f"{wall_s:.0f} s", f"{peak_gb:.2f} GB", said)],
    )


def sampling_error() -> None:
    roads = City.make(CHECKED_NODES, 4, seed=0).roads
    exact = centrality(roads, most_sources=CHECKED_NODES)
    samples = [centrality(roads, seed=seed, most_sources=FEWEST_SOURCES) for seed in range(5)]
    rows = []
    for name in ("betweenness", "closeness"):
        truth = getattr(exact, name)
        true = [np.linalg.norm(getattr(s, name) - truth) / np.linalg.norm(truth) for s in samples]
        stated = [getattr(sample, f"{name}_error") for sample in samples]
        rows.append((name.title(), f"{np.mean(stated):.1%}", f"{np.mean(true):.1%}"))
    markdown(("Centrality", "Stated error", "True error"), rows)


def main() -> None:
    run(100_000)
    sampling_error()


if __name__ == "__main__":
    main()

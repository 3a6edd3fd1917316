"""Grids with signal plans that SUMO's tools have timed, and days to try them on."""

import datetime as dt
import os
import random
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from sumolib.net import readNet

from modewatch.models.timeline import Stay
from modewatch.simulators.city import build_city
from modewatch.simulators.demand import Demand, build_demand, draw_trips, write_routes
from modewatch.simulators.planted_feeds import MONDAY
from modewatch.simulators.scenario import Scenario
from modewatch.simulators.schedules import Segment
from modewatch.simulators.sumo import PERIOD_S, program_path, run_program

from .runs import FOLDER

PEAKS = ("morning", "evening", "district", "mixed")
ONE_PLAN = "all"
ROUTING = {
    "routing-algorithm": "astar",
    "device.rerouting.adaptation-interval": 10,
    "device.rerouting.adaptation-steps": 30,
}
Switches = Sequence[tuple[int, str]]
"""Seconds, each with the plan that starts then."""


@dataclass(frozen=True)
class Traffic:
    name: str
    segments: list[Segment]
    day: int
    """From Monday."""

    @property
    def date(self) -> dt.date:
        return dt.datetime.fromtimestamp(self.midnight, dt.UTC).date()

    @property
    def midnight(self) -> int:
        return MONDAY + 86400 * self.day

    @property
    def truth(self) -> list[Stay]:
        at = self.midnight
        return [Stay(at + s.start_s, at + s.end_s, s.scenario) for s in self.segments]


@dataclass(frozen=True)
class Grid:
    network: int

    @property
    def folder(self) -> Path:
        return FOLDER / f"n{self.network}" / "plans"

    @cached_property
    def demand(self) -> Demand:
        self.folder.mkdir(parents=True, exist_ok=True)
        rng = random.Random(f"city {self.network}")
        with tempfile.TemporaryDirectory() as scratch:
            build_city(built := Path(scratch, "city.net.xml"), size=6, rng=rng)
            if not (kept := self.folder / built.name).exists():
                kept.write_bytes(built.read_bytes())
            demand = build_demand(readNet(str(built)), rng)
        mean = [replace(f, veh_h=f.veh_h * 1.3 / len(PEAKS)) for p in PEAKS for f in demand[p]]
        return demand | {ONE_PLAN: mean}

    def config(self, traffic: Traffic, switches: Switches = ()) -> Path:
        """With SUMO's own switches of program, which are made at once, whatever is showing."""
        if not (routes := self.folder / f"{traffic.name}.rou.xml").exists():
            rng = random.Random(f"trips {self.network} {traffic.name}")
            write_routes(routes, draw_trips(traffic.segments, self.demand, rng))
        name, files = traffic.name + "-switched" * bool(switches), [self._plans()]
        if switches:
            root = ET.Element("additional")
            table = ET.SubElement(root, "WAUT", id="w", refTime="0", startProg=ONE_PLAN)
            for second, plan in switches:
                ET.SubElement(table, "wautSwitch", time=str(second), to=plan)
            for signal in sorted({logic.attrib["id"] for logic in ET.parse(files[0]).getroot()}):
                ET.SubElement(root, "wautJunction", wautID="w", junctionID=signal)
            files.append(self.folder / f"{name}.add.xml")
            ET.ElementTree(root).write(files[-1])
        settings = {"net-file": "city.net.xml", "route-files": routes.name, **ROUTING}
        settings |= {"additional-files": ",".join(file.name for file in files)}
        settings |= {"end": traffic.segments[-1].end_s}
        options = "".join(f'<{key} value="{value}"/>' for key, value in settings.items())
        (config := self.folder / f"{name}.sumocfg").write_text(f"<c>{options}</c>")
        return config

    def feed(self, traffic: Traffic, switches: Switches) -> Path:
        """The queues of a run, with a `plan` column."""
        if (feed := self.folder / f"{traffic.name}.parquet").exists():
            return feed
        with tempfile.TemporaryDirectory() as scratch:
            scenario, readings = Scenario.read(self.config(traffic, switches), Path(scratch)), []
            with scenario.running(seed=0, own_switches=True, queues_s=PERIOD_S) as simulation:
                while not simulation.over:
                    simulation.step(600)
                    readings += simulation.queues()
        seconds, queues = map(np.array, zip(*readings, strict=True))
        names = np.array([ONE_PLAN, *(plan for _, plan in switches)])
        plans = names[np.searchsorted([second for second, _ in switches], seconds, "right")]
        times = pl.from_epoch(pl.Series(traffic.midnight + seconds.astype(int)))
        steps = pl.DataFrame({"time": times.dt.replace_time_zone("UTC"), "plan": plans})
        names = ["intersection", "approach"]
        places = pl.DataFrame([*scenario.network.approaches], names, orient="row")
        table = steps.join(places, how="cross", maintain_order="left_right")
        table.with_columns(queue_m=queues.ravel().round(1)).write_parquet(feed)
        return feed

    def _plans(self) -> Path:
        """One for each scenario: Webster's splits on one cycle, and then offsets."""
        if (plans := self.folder / "plans.add.xml").exists():
            return plans
        root, net = ET.Element("additional"), self.folder / "city.net.xml"
        with tempfile.TemporaryDirectory() as scratch:
            trips, routes, splits, offsets = (Path(scratch, f"{n}.xml") for n in range(4))
            for plan in (*PEAKS, "night", "midday", ONE_PLAN):  # SUMO starts with the last
                hour = [Segment(0, 3600, plan)]
                write_routes(trips, draw_trips(hour, self.demand, random.Random(1)))
                run_program(
                    "sumo", "-n", net, "-r", trips, "--end", 5400, "--vehroute-output", routes,
                    "--vehroute-output.last-route", "--vehroute-output.sorted",
                    *(f"--{name}={value}" for name, value in ROUTING.items()),
                )  # fmt: skip
                limits = "--unified-cycle", "--min-cycle", 50, "-g", 7, "-y", 3
                _tool(
                    "tlsCycleAdaptation", "-n", net, "-r", routes, "-o", splits, "-p", plan, *limits
                )
                _tool("tlsCoordinator", "-n", net, "-r", routes, "-a", splits, "-o", offsets)
                offset = {
                    e.get("id"): e.attrib["offset"] for e in ET.parse(offsets).iter("tlLogic")
                }
                for logic in ET.parse(splits).iter("tlLogic"):
                    logic.set("offset", offset.get(logic.get("id"), "0"))
                    root.append(logic)
        ET.ElementTree(root).write(plans)
        return plans


def _tool(name: str, *arguments: object) -> None:
    home = program_path("sumo").parents[1]
    command = [sys.executable, home / "tools" / f"{name}.py", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"SUMO_HOME": home})

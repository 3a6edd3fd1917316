"""A user's own SUMO scenario, run step by step through TraCI."""

import socket
import sys
import tempfile
import time
import xml.etree.ElementTree as ET
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..models.arrays import Floats
from ..streaming.errors import InputError
from ..streaming.network import Network
from ..streaming.readers.feeds.spillback import Spillback
from ..streaming.readers.files import open_bytes
from ..streaming.readers.networks import read_network
from ..streaming.readers.tables.sumo_xml import elements
from .sumo import program_path, run_program, started

# SUMO has no option to listen on loopback alone, but stops listening once it has its client.
CONNECT_S = 0.002
_NOT_SIMULATION = ("output", "report", "traci_server", "gui_only")  # sections of a configuration
_OWN_SWITCHES = ("WAUT", "wautJunction")
_PATHS = ("file", "dest", "output", "href")  # attributes in an additional file
_NO_FILE = ("NUL", "nul", "stdout", "stderr", "-")


@dataclass(frozen=True)
class Scenario:
    config: Path
    """With whole paths, and without outputs."""
    network: Network
    additional: tuple[Path, ...]
    unswitched: tuple[Path, ...]
    """The same files, without the scenario's own changes of program."""
    writes: bool
    """Whether they name files of their own, which two runs at once would garble."""

    @classmethod
    def read(cls, config: Path, scratch: Path) -> "Scenario":
        """SUMO itself spells the configuration out. It lasts as long as `scratch`."""
        with open_bytes(config):
            run_program("sumo", "-c", config.absolute(), "-C", plain := scratch / "run.sumocfg")
        root = (tree := ET.parse(plain)).getroot()
        network, additional = (_files(root, name, scratch) for name in ("net", "additional"))
        if not network:
            raise InputError(f"{config}: it names no <net-file>; give a .sumocfg that SUMO runs")
        for section in [*root]:
            for option in section.findall("additional-files"):
                section.remove(option)
            if section.tag in _NOT_SIMULATION:
                root.remove(section)
        tree.write(plain)
        parts = [_unswitched(path, scratch / f"{n}.add.xml") for n, path in enumerate(additional)]
        unswitched, writes = tuple(path for path, _ in parts), any(own for _, own in parts)
        return cls(plain, read_network(network[0]), additional, unswitched, writes)

    @contextmanager
    def running(
        self, *, seed: int, own_switches: bool, queues_s: int = 0, counts_s: int = 0
    ) -> Iterator["Simulation"]:
        """Queues and counts are measured every so many seconds, if at all."""
        with tempfile.TemporaryDirectory() as name:
            folder, port = Path(name), _free_port()
            additional = [*(self.additional if own_switches else self.unswitched)]
            options: list[object] = [
                "-c", self.config, "--seed", seed, "--random=false", "--remote-port", port,
                "--no-step-log", "--tripinfo-output", folder / "trips.xml",
                "--tripinfo-output.write-unfinished", "--tripinfo-output.write-undeparted",
            ]  # fmt: skip
            if queues_s:
                options += "--queue-output=stdout", f"--queue-output.period={queues_s}"
            if counts_s:
                edges = " ".join(approach.name for approach in self.network.approaches)
                counter = {"id": "modewatch", "period": str(counts_s), "edges": edges}
                counter |= {"file": "counts.xml", "writeAttributes": "left"}
                ET.SubElement(root := ET.Element("additional"), "edgeData", counter)
                ET.ElementTree(root).write(folder / "counts.add.xml")
                additional.append(folder / "counts.add.xml")
            if additional:
                options += "-a", ",".join(map(str, additional))
            with (
                (folder / "queues.xml").open("wb") as queues,
                started("sumo", options, queues) as (process, wait),
                ExitStack() as files,
            ):
                try:
                    while not (traci := _connection(port)):
                        if process.poll() is not None:
                            wait()
                            raise InputError("sumo ended at once; check that the scenario runs")
                        time.sleep(CONNECT_S)
                    files.callback(_hang_up, traci)
                    yield Simulation(traci, self.network, folder, files, wait)
                except _traci().FatalTraCIError:
                    wait()
                    raise


class Simulation:
    def __init__(
        self, traci: Any, network: Network, folder: Path, files: ExitStack, wait: Callable[[], None]
    ) -> None:
        self.lights, self._traci, self._folder = traci.trafficlight, traci, folder
        self.time: float = traci.simulation.getTime()
        self.begin, self._end = self.time, traci.simulation.getEndTime()
        self._queues, self._counts = (
            _growing(folder / name, tag, files)
            for name, tag in (("queues.xml", "data"), ("counts.xml", "interval"))
        )
        self._network, self._wait = network, wait
        self._spillback = Spillback([network.road_behind(a.name) for a in network.approaches])

    @property
    def over(self) -> bool:
        if self._end >= 0:
            return bool(self.time >= self._end)
        return not self._traci.simulation.getMinExpectedNumber()

    def controlled(self) -> dict[str, list[str]]:
        """By signal, the edge from which each of its movements comes."""
        edge_of, lanes_of = self._network.lanes, self.lights.getControlledLanes
        return {id_: [edge_of.get(k, "") for k in lanes_of(id_)] for id_ in self.lights.getIDList()}

    def step(self, seconds: float) -> None:
        until = self.time + seconds
        self._traci.simulationStep(float(until if self._end < 0 else min(until, self._end)))
        self.time = self._traci.simulation.getTime()

    def queues(self) -> Iterator[tuple[float, Floats]]:
        """Those since the last call: the second, and metres on the network's approaches."""
        lanes, columns = self._network.lanes, self._spillback.columns
        for step in next(self._queues):
            longest = np.zeros((1, len(columns)))
            for lane in step.iter("lane"):
                if (link := columns.get(lanes.get(lane.attrib["id"], ""))) is not None:
                    longest[0, link] = max(longest[0, link], float(lane.attrib["queueing_length"]))
            yield float(step.attrib["timestep"]), self._spillback.queues(longest)[0]

    def counts(self) -> Iterator[tuple[float, Floats]]:
        """Likewise, with the second at which each interval ended."""
        for interval in next(self._counts):
            left = {edge.attrib["id"]: float(edge.get("left", 0)) for edge in interval}
            counts = [left.get(approach.name, 0) for approach in self._network.approaches]
            yield float(interval.attrib["end"]), np.array(counts)

    def finish(self) -> tuple[Floats, Floats]:
        """Each trip's second of wanting to start, and its time loss with its wait to start."""
        self._traci.close(wait=False)
        self._wait()
        trips = []
        with open_bytes(path := self._folder / "trips.xml") as file:
            for block in elements(path, file):
                for trip in (found for tag, found, _ in block if tag == "tripinfo"):
                    start, wait = float(trip["depart"]), float(trip["departDelay"])
                    delay_s = wait + float(trip["timeLoss"])
                    trips.append(((self.time if start < 0 else start) - wait, delay_s))
        wanted, delays_s = np.reshape(trips, (-1, 2)).T
        return wanted, delays_s


def _files(config: ET.Element, kind: str, folder: Path) -> tuple[Path, ...]:
    options = (o for o in config.iter() if o.tag in (f"{kind}-file", f"{kind}-files"))
    names = (name for option in options for name in option.attrib["value"].split(","))
    return tuple((folder / unquote(name.strip())).resolve() for name in names if name.strip())


def _unswitched(path: Path, copy: Path) -> tuple[Path, bool]:
    """An additional file, or a copy if it changes programs; and whether it names other files."""
    with open_bytes(path) as file:
        try:
            root = (tree := ET.parse(file)).getroot()
        except ET.ParseError as error:
            raise InputError(
                f"{path}: broken XML ({error}); give the file as SUMO runs it"
            ) from None
    named = [(e, key) for e in root.iter() for key in _PATHS if e.get(key, "-") not in _NO_FILE]
    if not (switches := [element for element in root if element.tag in _OWN_SWITCHES]):
        return path, bool(named)
    for element in switches:
        root.remove(element)
    for element, key in named:
        element.set(key, str(path.parent / element.attrib[key]))
    tree.write(copy)
    return copy, bool(named)


def _growing(path: Path, tag: str, files: ExitStack) -> Iterator[Sequence[ET.Element]]:
    """Each time, the elements that SUMO has finished writing since."""
    parser: ET.XMLPullParser[ET.Element] = ET.XMLPullParser()
    file = files.enter_context(path.open("rb"))
    while True:
        parser.feed(file.read())
        getattr(parser, "flush", lambda: None)()  # newer parsers put off a small piece
        events: Iterator[Any] = parser.read_events()
        yield (found := [element for _, element in events if element.tag == tag])
        for element in found:
            element.clear()


def _free_port() -> int:
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        return int(probe.getsockname()[1])


def _connection(port: int) -> Any:
    """None until SUMO listens."""
    with suppress(_traci().FatalTraCIError):
        return _traci().connect(port, numRetries=0, host="127.0.0.1")


def _hang_up(traci: Any) -> None:
    with suppress(_traci().FatalTraCIError, OSError):
        traci.close(wait=False)


@cache
def _traci() -> Any:
    """The client that comes with SUMO, and so speaks its version."""
    sys.path.append(str(program_path("sumo").parents[1] / "tools"))
    import traci

    return traci

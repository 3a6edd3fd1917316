"""A synthetic signalised city: a distorted grid with missing streets and unequal signal cycles."""

import random
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from pathlib import Path

from .sumo import run_program

BLOCK_M = 300  # a city block: long enough for a peak queue, short enough for some spillback
JITTER_BLOCKS = 0.22  # how far a junction strays, so that few routes tie in length
STREETS_PER_REMOVAL = 6  # one street in this many may go, so that some junctions have three arms
CYCLES_S = (60, 72, 80, 90, 100)  # unequal, so that queues share no common beat
LONGEST_MINOR_PHASE_S = 15  # yellow and turning phases are shorter, and keep their length
GATE_PREFIX = "G"
"""Starts the id of a dead end on the border. Signalised junctions start with `J`."""

Point = tuple[int, int]
Street = tuple[Point, Point]


def build_city(
    path: Path, *, size: int, rng: random.Random, cycles_s: Sequence[int] = CYCLES_S
) -> None:
    """Write a SUMO network of `size` × `size` signals, with a gate on every border street."""
    junctions = [(x, y) for x in range(1, size + 1) for y in range(1, size + 1)]
    streets = _streets(junctions, size, rng)
    names = {
        point: f"{'J' if point in junctions else GATE_PREFIX}{point[0]}_{point[1]}"
        for street in streets
        for point in street
    }
    nodes, edges = ET.Element("nodes"), ET.Element("edges")
    for point in sorted(names):
        x, y = (f"{BLOCK_M * (c + rng.uniform(-JITTER_BLOCKS, JITTER_BLOCKS)):.1f}" for c in point)
        kind = "traffic_light" if point in junctions else "dead_end"
        ET.SubElement(nodes, "node", id=names[point], x=x, y=y, type=kind)
    for street in streets:
        for a, b in (street, street[::-1]):
            ends = {"from": names[a], "to": names[b]}
            ET.SubElement(edges, "edge", ends, id=f"{names[a]}-{names[b]}", numLanes="2")
    with tempfile.TemporaryDirectory() as folder:
        node_file, edge_file = Path(folder, "nodes.xml"), Path(folder, "edges.xml")
        ET.ElementTree(nodes).write(node_file)
        ET.ElementTree(edges).write(edge_file)
        run_program("netconvert", "-n", node_file, "-e", edge_file, "-o", path, "--no-turnarounds")
    _retime_signals(path, rng, cycles_s)


def _streets(junctions: list[Point], size: int, rng: random.Random) -> list[Street]:
    streets = [
        ((x, y), neighbour)
        for x, y in junctions
        for neighbour in ((x + 1, y), (x, y + 1))
        if neighbour in junctions
    ]
    for i in range(1, size + 1):
        streets += [((0, i), (1, i)), ((size, i), (size + 1, i))]
        streets += [((i, 0), (i, 1)), ((i, size), (i, size + 1))]
    for street in rng.sample(streets, len(streets) // STREETS_PER_REMOVAL):
        if all(sum(end in other for other in streets) == 4 for end in street):
            streets.remove(street)
    return streets


def _retime_signals(path: Path, rng: random.Random, cycles_s: Sequence[int]) -> None:
    tree = ET.parse(path)  # rewriting also drops the header comment, which holds local paths
    for logic in tree.iter("tlLogic"):
        cycle_s = rng.choice(cycles_s)
        logic.set("offset", str(rng.randrange(cycle_s)))
        greens = [phase for phase in logic if _duration_s(phase) > LONGEST_MINOR_PHASE_S]
        spare_s = cycle_s - sum(map(_duration_s, logic))
        for phase in greens:
            phase.set("duration", str(_duration_s(phase) + spare_s // len(greens)))
    tree.write(path, encoding="utf-8", xml_declaration=True)


def _duration_s(phase: ET.Element) -> int:
    return int(phase.attrib["duration"])

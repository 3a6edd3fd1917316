"""The job that partitions the network again, on its latest week of history."""

from functools import partial
from itertools import count

import numpy as np

from ...models.arrays import Ints
from ...models.modes.naming import brief
from ...models.partition.drift import LATEST_S, WEEK_S
from ...models.rows import Rows
from ..network import Network
from ..roster import Roster
from ..site import Site
from ..store.history import DAY_S, History
from ..zone_map import ZoneMap
from .pooling import pooled_values
from .zoning import partition_history

PART_CELLS = 130_000  # rows × approaches that are read at once, and stay in the cache


def rezone(
    history: History,
    starts: Ints,
    roster: Roster,
    network: Network,
    site: Site,
    previous: ZoneMap | None,
) -> ZoneMap:
    """From the rows with these starts. Raises InputError if no node of the network has data."""
    rows = _latest(history, starts, len(roster), WEEK_S + (LATEST_S if previous else 0))
    solve = partial(
        partition_history,
        network,
        roster.approaches,
        rows,
        measure=site.measure,
        timezone=site.timezone,
    )
    # Zones that were drawn before a whole day had been seen do not settle how many there are.
    k = site.zones or (solve().k if previous and previous.history_s < DAY_S else None)
    found = solve(previous=previous.zone_of if previous else None, k=k)

    numbers = count((previous.issued if previous else 0) + 1)
    ids = {g: found.carried.get(g) or f"Z{next(numbers)}" for g in sorted({*found.groups.values()})}
    zone_of = {node: ids[group] for node, group in found.groups.items()}
    landmarks = _landmarks(zone_of, network, set(roster.intersections))
    names = {zone: f"Around {landmarks[zone]}" for zone in sorted(landmarks, key=_number)}
    return ZoneMap(
        version=previous.version + 1 if previous else 1,
        zone_of=zone_of,
        names={zone: previous.names.get(zone, n) if previous else n for zone, n in names.items()},
        issued=next(numbers) - 1,
        made_until=int(starts[-1]) + history.span_s,
        history_s=min(len(rows) * rows.span_s, WEEK_S),
        tvn=found.tvn,
        notes=tuple(found.notes()),
    )


def _number(zone: str) -> int:
    return int(zone[1:])


def _latest(history: History, starts: Ints, width: int, length_s: int) -> Rows:
    """So much data, not time, so that an outage does not empty it."""
    starts, everyone = starts[-length_s // history.span_s :], np.arange(width)
    span_s, size = history.span_s, max(1, PART_CELLS // width)
    parts = (history.read(starts[at : at + size], everyone) for at in range(0, len(starts), size))
    return pooled_values(parts, span_s=span_s, history_s=len(starts) * span_s, width=width)


def _landmarks(zone_of: dict[str, str], network: Network, monitored: set[str]) -> dict[str, str]:
    """The name of each zone's most central intersection, a monitored one if there is any."""
    members: dict[str, list[tuple[str, tuple[float, float]]]] = {}
    for node in network.nodes:
        if node.id in zone_of:
            members.setdefault(zone_of[node.id], []).append((node.id, node.position or (0, 0)))
    landmarks = {}
    for zone, nodes in members.items():
        nodes = [node for node in nodes if node[0] in monitored] or nodes
        places = np.array([position for _, position in nodes])
        central = nodes[int(np.linalg.norm(places - places.mean(0), axis=1).argmin())][0]
        landmarks[zone] = brief(network.names.get(central, central))
    return landmarks

"""A centre's own control groups as its zones: reading their table, and the edit that sets them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ..errors import InputError, StateError
from ..ids import listed
from ..limits import MAX_ZONES
from ..readers.small_table import read_table
from ..readings import Id
from ..site import DAY_S
from ..store import Store
from ..store.history import History
from ..store.versions import Zonings
from ..zoning import Zoning, zone_number
from .edit import Edit, Name, checked_cell
from .zones import pin_latest

ZONE_ID = re.compile(r"Z[1-9][0-9]{0,5}")
NO_ZONE = ("", "-", "–")


def read_groups(path: Path, *, encoding: str | None = None) -> dict[str, list[str]]:
    """The nodes under each label of a `node,zone` table. A row without a label is left out."""
    table = read_table(path, ("node", "zone"), example="node,zone", encoding=encoding)
    rows = {line: row for line, row in table.rows.items() if row.get("zone", "") not in NO_ZONE}
    if not rows:
        raise InputError(f'{path}: "zone" is empty in every row; give each node its group')
    table = replace(table, rows=rows)
    groups: dict[str, list[str]] = {}
    seen: dict[str, tuple[str, int]] = {}
    for line, node, label in zip(rows, table.ids("node"), table.ids("zone"), strict=True):
        node = checked_cell(Id, node, f"{path}, line {line}", "node")
        label = checked_cell(Name, label, f"{path}, line {line}", "zone")
        first_label, first_line = seen.setdefault(node, (label, line))
        if first_label != label:
            raise InputError(
                f'{path}, line {line}: node "{node}" is in "{label}" here, and in '
                f'"{first_label}" on line {first_line}; keep one row'
            )
        if first_line == line:
            groups.setdefault(label, []).append(node)
    if len(groups) > MAX_ZONES:
        raise InputError(
            f"{path}: it has {len(groups):,} zones, and a site may have {MAX_ZONES}; "
            'check that the column "zone" holds the groups'
        )
    return groups


class ImportZones(Edit):
    """Replace the zones by the centre's own groups, and pin them. Other nodes are in no zone.

    A label such as `Z3` is the zone's id. Any other is its name, and keeps its id in later imports.
    """

    action: Literal["import_zones"] = "import_zones"
    zones: dict[Name, Annotated[list[Id], Field(min_length=1)]] = Field(
        min_length=1, max_length=MAX_ZONES, description="The nodes under each label."
    )

    def apply(self, store: Store) -> str:
        zonings, label_of = Zonings(store), self._label_of()
        latest, notes = zonings.latest(), _notes(store, label_of)
        ids = _ids(self.zones, zonings)
        zone_of = {node: ids[label] for node, label in label_of.items()}
        names = {zone: label for label, zone in ids.items()}
        if latest:  # an id says nothing of the name, so that stays while it is the same place
            stayed = {zone for node, zone in zone_of.items() if latest.zone_of.get(node) == zone}
            names |= {zone: latest.names[zone] for zone in stayed & self.zones.keys()}
        if latest and (latest.zone_of, latest.names) == (zone_of, names):
            pin_latest(store)
            return " ".join((f"These are the zones of zoning {latest.version}. Pinned it.", *notes))
        zoning = Zoning(
            version=zonings.latest_version() + 1,
            zone_of=zone_of,
            names={zone: names[zone] for zone in sorted(names, key=zone_number)},
            issued=max(latest.issued if latest else 0, *map(zone_number, names)),
            made_until=History.of(store).until(),
            history_s=DAY_S,  # so that their number counts as settled if they are unpinned
            tvn=None,
            notes=(),
            imported=True,
        )
        zonings.add(zoning)
        pin_latest(store)
        done = f"Imported {len(names)} zone{'s' * (len(names) > 1)} as zoning {zoning.version}"
        ended = [zone for zone in latest.names if zone not in names] if latest else []
        ending = [f"Zones that end: {listed(ended)}."] if ended else []
        return " ".join((f"{done}, and pinned it.", *ending, *notes))

    def _label_of(self) -> dict[str, str]:
        label_of: dict[str, str] = {}
        for label, nodes in self.zones.items():
            for node in nodes:
                if (other := label_of.setdefault(node, label)) != label:
                    raise StateError(
                        f'node "{node}" is in both "{other}" and "{label}"; keep it in one'
                    )
        return label_of


def _ids(labels: Collection[str], zonings: Zonings) -> dict[str, str]:
    """Each label's zone: the id that it is, or else the latest zone so named, or else a new one."""
    ids = {label: label for label in labels if ZONE_ID.fullmatch(label)}
    kept = [zonings.get(version) for version in reversed(zonings.versions())]
    for zoning in kept:
        for zone, name in (*zoning.names.items(), *zonings.names(zoning).items()):
            if name in labels and name not in ids and zone not in ids.values():
                ids[name] = zone
    numbers = count(1 + max((kept[0].issued if kept else 0, *map(zone_number, ids.values()))))
    new = sorted((label for label in labels if label not in ids), key=_as_people_sort)
    return ids | {label: f"Z{next(numbers)}" for label in new}


def _as_people_sort(label: str) -> list[Any]:
    """
    >>> sorted(["Ring", "10", "9"], key=_as_people_sort)
    ['9', '10', 'Ring']
    """
    return [int(part) if n % 2 else part for n, part in enumerate(re.split("([0-9]+)", label))]


def _notes(store: Store, label_of: Mapping[str, str]) -> tuple[str, ...]:
    """How the groups fit the site. Raises StateError if their nodes are spelled otherwise."""
    network = store.network()
    measured = {approach.intersection for approach in store.approaches()}
    known = measured | {node.id for node in network.nodes} if network else measured
    unknown = [node for node in label_of if node not in known]
    if known:
        _check_spelling(store.folder, unknown, sorted(known - label_of.keys()))
        if len(unknown) == len(label_of):
            raise StateError(
                f'{store.folder}: it has none of these nodes, such as "{unknown[0]}"; '
                f'spell them like its own, such as "{min(measured or known)}"'
            )
    heard = {label_of[node] for node in measured & label_of.keys()}
    counted = {
        "In the feed, but left out, and so in no zone": sorted(measured - label_of.keys()),
        "In neither the feed nor the network so far": unknown,
        "Zones with no detector so far, and so no modes": sorted({*label_of.values()} - heard),
    }
    return tuple(f"{what}: {len(ids):,} ({listed(ids)})." for what, ids in counted.items() if ids)


def _check_spelling(folder: Path, unknown: Sequence[str], left_out: Sequence[str]) -> None:
    """A spreadsheet drops the leading zeros of some ids, and the rest would pass for the whole."""
    alike = {node.lstrip("0").casefold(): node for node in left_out}
    for node in unknown:
        if meant := alike.get(node.lstrip("0").casefold()):
            raise StateError(
                f'{folder}: it has no node "{node}", but has "{meant}"; spell it so, '
                "and in a spreadsheet format the column as text"
            )

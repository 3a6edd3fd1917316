"""Edits to the site's detectors, and reading a table of new ids."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ...models.health.faults import PATIENCE_S
from ..changes.change import SiteChange
from ..errors import InputError, StateError
from ..former_ids import WHOLE, Rename, Renames
from ..ids import listed
from ..limits import MAX_SITE_APPROACHES
from ..readers.small_table import read_table
from ..readings import Id
from ..store import Store
from ..store.checkpoints import known_detectors
from ..store.measured import MeasuredHistory
from ..store.versions import Edits
from ..ticks import Approach
from .edit import Edit, checked_cell


class Detectors(BaseModel):
    """Without `approach`, every detector of the intersection."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    intersection: Id
    approach: Id | None = None

    @property
    def place(self) -> str:
        return "/".join(filter(None, (self.intersection, self.approach)))

    def among(self, known: list[Approach]) -> list[Approach]:
        if not (there := [a for a in known if a.intersection == self.intersection]):
            raise StateError(f'no reading has come from an intersection "{self.intersection}"')
        if not (chosen := [a for a in there if self.approach in (None, a.name)]):
            raise StateError(
                f'{self.intersection} has no approach "{self.approach}"; '
                f"choose one of {', '.join(a.name for a in there)}"
            )
        return chosen


class NewId(Detectors):
    """What is left out stays as it is."""

    new_intersection: Id | None = None
    new_approach: Id | None = None

    def rename(self, whole: Mapping[str, str | None]) -> Rename:
        """`whole` has the new ids of the intersections that are renamed as a whole."""
        if self.new_approach and not self.approach:
            raise StateError(f'say which approach of {self.place} is to be "{self.new_approach}"')
        old = Approach(self.intersection, self.approach or WHOLE)
        place = self.new_intersection or whole.get(self.intersection) or self.intersection
        return Rename(old, Approach(place, self.new_approach or old.name))


def read_new_ids(path: Path, *, encoding: str | None = None) -> list[dict[str, str]]:
    columns = [*NewId.model_fields]
    table = read_table(path, ("intersection",), example=",".join(columns), encoding=encoding)
    for name in {*table.names} - {*columns}:
        if meant := get_close_matches(name, {*columns} - {*table.names}, cutoff=0.8):
            raise InputError(f'{path}: there is a column "{name}"; did you mean "{meant[0]}"?')
    if not {"new_intersection", "new_approach"} & {*table.names}:
        raise InputError(f"{path}: it has no new ids; name the columns {','.join(columns)}")
    table.ids("intersection")  # refuses an empty cell
    rows: dict[int, dict[str, str]] = {line: {} for line in table.rows}
    for column in columns:
        for line, id_ in table.filled_ids(column).items():
            rows[line][column] = checked_cell(Id, id_, f"{path}, line {line}", column)
    return [*rows.values()]


class RenameDetectors(Edit):
    """Give detectors new ids, all at once. Their history, their modes and their mutes carry over.

    Readings that still come by a former id count under the new one.
    """

    action: Literal["rename_detectors"] = "rename_detectors"
    renames: list[NewId] = Field(min_length=1, max_length=MAX_SITE_APPROACHES)

    def apply(self, store: Store) -> str:
        wanted: dict[Approach, Approach] = {}
        whole = {one.intersection: one.new_intersection for one in self.renames if not one.approach}
        for old, new in (one.rename(whole) for one in self.renames):
            if wanted.setdefault(old, new) != new:
                raise StateError(
                    f"{_said(old)} is to be both {_said(wanted[old])} and {_said(new)}; keep one"
                )
        known, former = known_detectors(store), store.former_ids()
        places = {*known, *(Approach(a.intersection, WHOLE) for a in known)}
        wanted = {old: new for old, new in wanted.items() if former.approach(old) != new}
        if not wanted:
            return "These detectors have those ids already."
        unknown = [old for old in wanted if old not in places]
        if len(wanted) > 1:
            _check_spelling(unknown, places - wanted.keys())
        if len(unknown) == len(wanted):
            intersection, name = unknown[0]
            Detectors(intersection=intersection, approach=name or None).among(known)  # says why
        asked = Renames(tuple(map(Rename._make, wanted.items())))
        moved = {old: new for old in known if (new := asked.approach(old)) != old}
        _check_apart(store, moved)
        pairs = dict(_whole_intersections(known, moved)) | wanted | moved
        count, (old, new) = len(moved), next(iter(wanted.items()))
        what = f"{_said(old)} to {_said(new)}"
        if len(wanted) > 1:
            what = f"{count:,} detector{'s' * (count != 1)}, such as {what}"
        note = f" Not heard so far: {len(unknown):,} ({listed([*map(_said, unknown)])})."
        renames = Renames(tuple(map(Rename._make, pairs.items())))
        summary = f"Renamed {what}.{note * bool(unknown)}"
        if reused := sorted(map(_said, moved.keys() & moved.values())):
            summary += (
                f" These ids now mean other detectors: {listed(reused)}. Switch their senders now, "
                "and learn no older file that has them."
            )
        return SiteChange(summary, renames=renames).queue(store)


class RetireDetector(Edit, Detectors):
    """Drop a detector for good: it is neither used, nor expected, nor on the repair list."""

    action: Literal["retire_detector"] = "retire_detector"

    def apply(self, store: Store) -> str:
        known, retired = known_detectors(store), Edits(store).decisions().retired_detectors
        if not (detectors := tuple(a for a in self.among(known) if a not in retired)):
            raise StateError(f"{self.place} is retired already")
        if {*store.approaches()} <= {*retired, *detectors}:
            raise StateError(f"the site has no detector but {self.place}, so that must stay")
        return SiteChange(f"Retired {self.place}.", retired=detectors).queue(store)


class RestoreDetector(Edit, Detectors):
    """Take back a retirement, or free a former id for another detector."""

    action: Literal["restore_detector"] = "restore_detector"

    def apply(self, store: Store) -> str:
        gone = (*Edits(store).decisions().retired_detectors, *dict(store.former_ids().pairs))
        own = (a for a in gone if a.intersection == self.intersection)
        if not (detectors := tuple(a for a in own if self.approach in (None, a.name))):
            raise StateError(f"{self.place} is neither retired nor a former id")
        freed = detectors[0] in dict(store.former_ids().pairs)
        summary = f"Freed the former id {self.place}." if freed else f"Restored {self.place}."
        return SiteChange(summary, restored=detectors).queue(store)


def _said(approach: Approach) -> str:
    return "/".join(filter(None, approach))


def _check_spelling(unknown: list[Approach], left_out: set[Approach]) -> None:
    """A spreadsheet drops the leading zeros of some ids, and the rest would pass for the whole."""
    alike = {tuple(part.lstrip("0") for part in approach): approach for approach in left_out}
    for approach in unknown:
        if meant := alike.get(tuple(part.lstrip("0") for part in approach)):
            raise StateError(
                f"there is no {_said(approach)}, but there is {_said(meant)}; spell it so, "
                "and in a spreadsheet format the column as text"
            )


def _check_apart(store: Store, moved: Mapping[Approach, Approach]) -> None:
    """Two ids that have mostly reported side by side are two detectors."""
    approaches, holders = store.approaches(), dict[Approach, list[int]]()
    lives = MeasuredHistory.of(store).lives().widened(len(approaches))
    for column, approach in enumerate(approaches):
        holders.setdefault(moved.get(approach, approach), []).append(column)
    for id_, columns in ((id_, own) for id_, own in holders.items() if len(own) > 1):
        first, last = lives.first[columns], lives.last[columns]
        together_s = last.min() - first.max() + PATIENCE_S * (np.ptp(first) == 0)
        if len(columns) > 2 or 2 * together_s > last.max() - first.min():
            names = " and ".join(_said(approaches[column]) for column in columns)
            raise StateError(
                f"{names} are different detectors, and cannot both be {_said(id_)}; choose "
                "another id, or rename them in one go"
            )


def _whole_intersections(
    known: list[Approach], moved: Mapping[Approach, Approach]
) -> Iterator[Rename]:
    """Where all of an intersection's detectors go to one other, so do its node and its plans."""
    targets: dict[str, set[str]] = {}
    for approach in known:
        new = moved.get(approach, approach).intersection
        targets.setdefault(approach.intersection, set()).add(new)
    for old, (new, *others) in targets.items():
        if new != old and not others:
            yield Rename(Approach(old, WHOLE), Approach(new, WHOLE))

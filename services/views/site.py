"""The site as it stands: its settings, and the detectors that have come or gone."""

from datetime import datetime

import numpy as np
from pydantic import BaseModel

from ...models.measures import BESIDE
from ...models.time_zones import time_zone
from ...streaming.changes.change import SiteChange
from ...streaming.changes.turnover import Turnover
from ...streaming.site import SETTINGS
from ...streaming.store import Store
from ...streaming.store.history import History
from ...streaming.store.versions import Edits
from ...streaming.ticks import Approach


class Detector(BaseModel):
    intersection: str
    approach: str

    @classmethod
    def of(cls, approach: Approach) -> "Detector":
        return cls(intersection=approach.intersection, approach=approach.name)


class LikelyRename(Detector):
    new_intersection: str
    new_approach: str


class DetectorChanges(BaseModel):
    """In the last week of readings. A detector is in one of the lists at most."""

    renames: list[LikelyRename]
    """As the edit `rename_detectors` takes them."""
    vanished: list[Detector]
    appeared: list[Detector]


def detector_changes(store: Store) -> DetectorChanges:
    found = Turnover.of(store)
    ids, pairs = found.approaches, found.renames
    return DetectorChanges(
        renames=[
            LikelyRename(**dict(zip(LikelyRename.model_fields, ids[a] + ids[b], strict=True)))
            for a, b in pairs.items()
        ],
        vanished=[Detector.of(ids[a]) for a in np.setdiff1d(found.vanished, [*pairs])],
        appeared=[Detector.of(ids[a]) for a in np.setdiff1d(found.appeared, [*pairs.values()])],
    )


def site_facts(store: Store) -> list[tuple[str, str]]:
    site, network = store.site(), store.network()
    retired = Edits(store).decisions().retired_detectors
    used = [approach for approach in store.approaches() if approach not in retired]
    others = sorted({*store.measures()} - {site.measure, *BESIDE})
    facts = [(setting.label.capitalize(), setting.say(site)) for setting in SETTINGS.values()]
    facts += [
        ("Measure", site.measure + f", beside {', '.join(others)}" * bool(others)),
        ("Detectors", f"{len(used):,}, at {len({a.intersection for a in used}):,} intersections"),
        (
            "Network",
            f"{len(network.nodes):,} nodes, {len(network.links):,} links" if network else "none",
        ),
    ]
    if period := History(store, site.tick_s).period():
        first, last = (datetime.fromtimestamp(time, time_zone(site.timezone)) for time in period)
        facts.append(("Readings", f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"))
    if waiting := store.load(SiteChange):
        facts.append(("Still to be made", waiting.summary))
    return facts

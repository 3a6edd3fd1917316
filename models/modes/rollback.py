"""An earlier library as the next one, without any id being used twice."""

from dataclasses import replace

import numpy as np

from .library import AreaModes, Library


def rolled_back(latest: Library, earlier: Library) -> Library:
    """For the latest's zoning. A zone whose approaches have changed keeps its latest modes."""
    areas = dict(latest.areas)
    for place, (scope, area) in enumerate(latest.areas.items()):
        old, is_network = earlier.areas.get(scope), place == 0
        same = old and np.array_equal(old.prototypes.columns, area.prototypes.columns)
        if old and (is_network or same or earlier.zoning == latest.zoning):
            areas[scope] = _area(area, old)
    issued = (*earlier.local.issued, *latest.local.issued[len(earlier.local.issued) :])
    return replace(
        latest,
        version=latest.version + 1,
        areas=areas,
        local=replace(earlier.local, issued=issued),
        copy_of=earlier.copy_of or earlier.version,
    )


def _area(latest: AreaModes, earlier: AreaModes) -> AreaModes:
    """A mode that goes keeps its id for its return."""
    gone = [old for old in latest.remembered() if old.mode.id not in earlier.ids]
    return replace(earlier, dormant=tuple(gone), issued=latest.issued, skipped=latest.skipped)

"""What a zone keeps of its modes when its approaches change, as an import may change them all."""

from dataclasses import replace

import numpy as np

from ...models.arrays import Ints
from ...models.modes.library import AreaModes
from ...models.timeline import Stay


def inheritable(old: AreaModes | None, columns: Ints) -> AreaModes | None:
    """Modes that were learned on none of these approaches say nothing about them."""
    if old is None or not np.isin(old.prototypes.columns, columns).any():
        return None
    return replace(old, dormant=tuple(d for d in old.dormant if np.isin(d.columns, columns).any()))


def numbered_after(old: AreaModes, fresh: AreaModes) -> AreaModes:
    """Under ids that `old` never had, so that no plan or alert passes to another place's mode."""
    ids = {}
    for mode in fresh.modes:
        prefix, _, number = mode.id.rpartition("M")
        ids[mode.id] = f"{prefix}M{old.issued + int(number)}"

    def renamed(stays: tuple[Stay, ...]) -> tuple[Stay, ...]:
        return tuple(stay._replace(mode=ids.get(stay.mode, stay.mode)) for stay in stays)

    return replace(
        fresh,
        modes=tuple(replace(mode, id=ids[mode.id]) for mode in fresh.modes),
        stays=renamed(fresh.stays),
        backtested=renamed(fresh.backtested),
        names=old.all_names | {ids[mode.id]: mode.name for mode in fresh.modes},
        issued=old.issued + fresh.issued,
        skipped=(),
    )

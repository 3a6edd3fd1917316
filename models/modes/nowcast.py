"""Bringing the values of senders that are behind up to date, so that they hold no change back.

An old value argues for the old mode, and leaving it out loses what only its district shows. So it
keeps its own recent level, and moves as the modes say that it should when the others move as they
do. That level lags by its delay as well as its memory, which makes about twice their movement.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Mask
from ..rows import LEVEL
from ..running import QUICK_S, Present
from .prototypes import Prototypes
from .space import NOISE_OVER_S


def nowcast(prototypes: Prototypes, present: Present, stale: Mask) -> Present:
    """Of the prototypes' columns. Where most are stale (row, approach), all stay as they are."""
    own, stale = present.columns(prototypes.columns), stale[:, prototypes.columns]
    moments, quick, recent = own.rows.moments.copy(), own.quick.copy(), own.recent.copy()
    scale = prototypes.space.scale
    levels, movements = prototypes.level / scale, (quick[:, LEVEL] - recent[:, LEVEL]) / scale
    noise = NOISE_OVER_S / QUICK_S * np.eye(len(levels))  # of a movement, in those units
    for row in np.flatnonzero(stale.any(1)):
        # A sender whose delay varies leaves gaps between its stand-ins.
        lately = ~np.isnan(movements[row])
        old = lately & (stale[row] | ~own.seen[row])
        fresh = lately & ~old
        if fresh.sum() > old.sum():
            known = levels[:, fresh]
            shifts = np.linalg.solve(known @ known.T + noise, known @ movements[row, fresh])
            moved = shifts @ levels[:, old] * scale[old]
            recent[row, LEVEL, old] += moved
            moments[row, LEVEL, old] = quick[row, LEVEL, old] = recent[row, LEVEL, old] + moved
    return Present(replace(own.rows, moments=moments), quick, recent, own.earlier)

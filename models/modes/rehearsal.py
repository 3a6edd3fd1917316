"""A scope's history as the live tracker would have announced it.

Announcements lag hindsight, by more at a gradual change than at a sharp one. What is forecast, and
what is judged unusual, is the announced mode, so those learn from this timeline.
"""

from collections.abc import Sequence

import numpy as np

from ..running import Present
from .filtering import Filter
from .prototypes import Prototypes
from .tracking import Tracker, stays_of
from .transitions import Stay
from .verdicts import NO_DATA, UNDECIDED


def rehearse(prototypes: Prototypes, present: Present, ids: Sequence[str]) -> list[Stay]:
    """`present` holds the prototypes' columns, and no others."""
    rows = present.rows
    verdicts, _ = Tracker(Filter.of(len(ids))).follow(prototypes, present, np.ones(len(rows), bool))
    return stays_of(np.where(verdicts == UNDECIDED, NO_DATA, verdicts), rows.end, rows.span_s, ids)

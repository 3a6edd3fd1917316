"""Whether a young site's latest traffic could teach its modes anything.

In its first day a site looks every few minutes, since each new mode should be found at once. Most
of that time is spent in a mode that is well known by then, and a refit would only repeat the last.
"""

import numpy as np

from ...models.features.smoothing import SETTLED_S, SmoothedRows
from ...models.modes.library import Library
from ..events import NETWORK
from ..store.history import History
from .thresholds import MARK_S, YOUNG_S, part_refit_due

FAMILIAR = 0.5  # of its mode's reach: traffic that lies further out may be a mode of its own
MODE_GROWTH = 0.5  # of all that was seen of a mode: so much more of it moves its centre


def has_news(history: History, library: Library) -> bool:
    area, span_s = library.areas[NETWORK], history.span_s
    fresh_s = history.until() - area.until
    if library.history_s >= YOUNG_S or part_refit_due(fresh_s, library.history_s):
        return True
    prototypes, judged = area.prototypes.without_others, max(1, MARK_S // span_s)
    starts = history.latest_starts(judged + 2 * SETTLED_S // span_s + 1)
    smoothed = SmoothedRows.of(history.read(starts, prototypes.columns))[-judged:]
    novelty = (prototypes.distances(smoothed) / prototypes.reach).mean(0)
    seen_s = area.modes[np.argmin(novelty)].share * library.history_s
    return bool(novelty.min() > FAMILIAR or fresh_s >= MODE_GROWTH * seen_s)

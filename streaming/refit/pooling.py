"""History of any length and width, within the memory that partitioning may take."""

import math
from collections.abc import Iterable

import numpy as np

from ...models.arrays import Floats
from ...models.rows import VALUE, Pool, Rows

MOST_CELLS = 25_000_000  # rows × approaches: 100 MB
LONGER_SPANS_S = (300, 900, 3600)  # tried in turn while the rows have more cells


def pooled_values(parts: Iterable[Rows], *, span_s: int, history_s: int, width: int) -> Rows:
    """The parts joined, with no moment but VALUE, in rows of `span_s` or a multiple that fits."""
    fitting = (s for s in (span_s, *LONGER_SPANS_S) if history_s * width <= MOST_CELLS * s)
    pool = Pool(span_s * math.ceil(next(fitting, LONGER_SPANS_S[-1]) / span_s))
    values: dict[int, Floats] = {}
    for pooled in map(pool.add, parts):  # its last row may come again, with more in it
        values.update(zip(pooled.start.tolist(), pooled.moments[:, VALUE].copy(), strict=True))
    moments = np.reshape(list(values.values()), (len(values), 1, width))
    return Rows(np.array(list(values), np.int64), pool.span_s, moments)

"""The network's adaptive windows and their features, as rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...models.reductions import mean_seen
from ...models.timeline import VERDICT_IDS
from ...streaming.calendar import SiteCalendar
from ...streaming.events import NETWORK
from ...streaming.queries.hindsight import network_windows
from ...streaming.store import Store
from ...streaming.store.versions import library_in_force


def window_table(
    store: Store, *, by_approach: bool
) -> tuple[Sequence[str], Iterator[Sequence[object]]]:
    """The header, and rows that are read from `store` as they are taken. δ is per minute."""
    library, approaches = library_in_force(store), store.approaches()
    area, local = library.areas[NETWORK], SiteCalendar.of(store.site()).local
    ids = dict(enumerate(area.ids)) | VERDICT_IDS
    places = [tuple(approaches[c]) for c in area.prototypes.columns] if by_approach else [()]

    def rows() -> Iterator[Sequence[object]]:
        for stored, cut, verdicts in network_windows(store, library):
            f = cut.features
            table = np.stack([f.mu, f.sigma, 60 * f.delta, f.tau], axis=2)
            spans = np.c_[stored.start[cut.first], stored.start[cut.stop - 1] + stored.span_s]
            for (start, end), verdict, values in zip(spans.tolist(), verdicts, table, strict=True):
                times = local(start).isoformat(), local(end).isoformat(), end - start
                values = values if by_approach else mean_seen(values)[None]
                for place, row in zip(places, values.tolist(), strict=True):
                    features = ("" if math.isnan(x) else float(f"{x:.3g}") for x in row)
                    yield *times, NETWORK, NETWORK, ids[verdict], *place, *features

    window = "start", "end", "duration_s", "level", "scope", "mode"
    place = ("intersection", "approach") * by_approach
    return (*window, *place, "mu", "sigma", "delta", "tau"), rows()

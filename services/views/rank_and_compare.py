"""What `rank` and `compare` share: their measure, their verdicts, and how they name places."""

import numpy as np
from pydantic import BaseModel

from ...models.comparison.change import Change
from ...models.measures import Measure
from ...streaming.errors import InputError
from ...streaming.store import Store
from .periods import stored_period
from .streets import approach_labels

TOO_FEW_DAYS, UNCLEAR = "too few days", "no clear change"


class NamedApproach(BaseModel):
    intersection: str
    approach: str
    place: str
    """Its streets, where the network has them, and else its ids."""


class Judged(BaseModel):
    change_pct: float | None = None
    low_pct: float | None = None
    high_pct: float | None = None
    """The ends of the 95% interval."""
    verdict: str = TOO_FEW_DAYS
    """`lower`, `higher`, `no clear change` or `too few days`."""

    @property
    def change(self) -> str:
        if self.change_pct is None:
            return "-"
        return f"{self.change_pct:+z.1f}% ({self.low_pct:+z.1f} to {self.high_pct:+z.1f})"


def judged(change: Change, series: int, *, enough: bool) -> Judged:
    size, margin = change.size[series], change.margin[series]
    if not enough or np.isnan(margin):
        return Judged()
    middle, low, high = (percent(size + side * margin) for side in (0, -1, 1))
    verdict = "lower" if high < 0 else "higher" if low > 0 else UNCLEAR
    return Judged(change_pct=middle, low_pct=low, high_pct=high, verdict=verdict)


def percent(log_ratio: float) -> float:
    return round(100 * float(np.expm1(min(log_ratio, 10))), 2) + 0.0


def named(store: Store, measure: Measure) -> list[NamedApproach]:
    """Each of its columns."""
    network = store.network()
    streets = network.names if network else {}
    return [
        NamedApproach(intersection=id_, approach=name, place=f"{streets.get(id_, id_)}, {label}")
        for (id_, name), label in approach_labels(store, measure).items()
    ]


def measures_of(store: Store) -> list[Measure]:
    """Those that have history, the site's own first."""
    stored = store.measures()
    return [m for m in dict.fromkeys((store.site().measure, *Measure)) if m in stored]


def chosen_measure(store: Store, wanted: str | None) -> Measure:
    stored_period(store)
    if (wanted or store.site().measure) not in (stored := measures_of(store)):
        raise InputError(f'the site has no measure "{wanted}"; choose {" or ".join(stored)}')
    return Measure(wanted or store.site().measure)

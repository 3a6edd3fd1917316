"""Following places that have departed from the expected, and remembering those that did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, widen
from .model import Comparison, Expected
from .scores import Scores

SILENT_REVIEWS = 4  # with no reading end a departure: its detectors are faulty, or muted
SIZE_S = 4 * 3600  # the size of a departure is a mean over about this long
REMEMBERED_S = 7 * 86400  # after it was last seen: by then, it is gone or has been learned


class Review(NamedTuple):
    """One row of one measure."""

    model: Expected
    compared: Comparison
    approaches: Sequence[tuple[str, str]]
    """The intersection and the name of each column."""
    site_counts: bool = True
    """Not on a holiday, when the whole site is expected to be unlike itself."""


@dataclass
class Departure:
    """Of an intersection or the site, in one measure."""

    measure: str
    intersection: str | None
    columns: Ints
    """-1 is the site."""
    sums: Floats  # (2, column)
    """Of observed × expected and of expected², over the latest reviews that showed it."""
    heard_at: int
    doubt: float = 0
    """The evidence that it is over, as a log of odds."""

    @property
    def factor(self) -> Floats:
        factor: Floats = (self.sums[0] + 1e-6) / (self.sums[1] + 1e-6)
        return factor

    def weigh(self, review: Review, time: int) -> float | None:
        """The evidence of one review that all is normal again. None if what departed is silent."""
        observed, expected, spread = (part[0, self.columns] for part in review.compared)
        normal, shifted = ((observed - expected * f) / spread for f in (1, self.factor))
        size = np.nan_to_num(expected * (self.factor - 1) / spread)
        way = np.where(np.isnan(normal), 0, size)
        if np.linalg.norm(way) <= np.linalg.norm(size) / 2:
            return None
        far = review.model.threshold / review.model.emphasis
        if np.nansum(normal * way) > np.linalg.norm(way) * far:
            fresh = np.nan_to_num([observed * expected, expected**2 + 0 * observed])
            self.sums += fresh - self.sums * min(review.model.span_s / SIZE_S, 1 / 2)
            self.heard_at = time
            return -np.inf
        return float(np.nansum(shifted**2 - normal**2)) / 2

    def goes_on(self, review: Review, time: int) -> bool:
        """It ends when readings favour the normal. A night that would hide it ends nothing."""
        threshold = review.model.threshold
        if (evidence := self.weigh(review, time)) is None:
            return time - self.heard_at < SILENT_REVIEWS * review.model.span_s
        self.heard_at, self.doubt = time, max(self.doubt + min(evidence, threshold), 0)
        return self.doubt <= threshold


@dataclass
class Memory:
    """Of one measure."""

    time: int = 0
    approaches: Floats = field(default_factory=lambda: np.zeros((1, 0), np.float32))
    intersections: Floats = field(default_factory=lambda: np.zeros((1, 0), np.float32))
    """With `approaches`, the scores of the review at `time`."""
    shifts: list[Departure] = field(default_factory=list)
    """That have lasted. Their places may read as they have since, as they used to, or between."""

    named: list[list[int]] = field(default_factory=list)
    """The time and the column of each approach that has lately had an anomaly of its own."""

    def settle(self, lasting: Sequence[Departure]) -> None:
        places = {departure.intersection for departure in lasting}
        self.shifts = [*(s for s in self.shifts if s.intersection not in places), *lasting]

    def forget(self, review: Review, time: int) -> None:
        for shift in self.shifts:
            shift.weigh(review, time)
        self.shifts = [shift for shift in self.shifts if time - shift.heard_at < REMEMBERED_S]
        self.named = [one for one in self.named if time - one[0] < REMEMBERED_S]

    def lenient(self, review: Review) -> Review:
        """What has shifted is less sure, and an approach that keeps departing is ever less news."""
        observed, expected, spread = (part[0] for part in review.compared)
        times = np.ones_like(spread)
        for _, column in self.named:
            times[column] += 1
        low, high = expected.copy(), expected.copy()
        for shift in self.shifts:
            own, shifted = shift.columns, expected[shift.columns] * shift.factor
            low[own], high[own] = np.minimum(low[own], shifted), np.maximum(high[own], shifted)
            times[own] += 1
        allowed = np.clip(np.nan_to_num(observed), low, high)
        compared = Comparison(observed[None], allowed[None], (spread * times)[None])
        return review._replace(compared=compared)

    def held(self, review: Review, time: int) -> Scores:
        scores = Scores.of(review.compared, review.model.owner, review.model.emphasis)
        scores.intersections[:, -1] *= review.site_counts
        before = [np.zeros_like(part) for part in scores]
        if time - self.time == review.model.span_s:  # a new model may have more columns
            before = [
                np.c_[widen(then[:, :-1], now.shape[1] - 1, 0), then[:, -1]]
                for then, now in zip((self.approaches, self.intersections), scores, strict=True)
            ]
        self.time, (self.approaches, self.intersections) = time, scores
        return scores.held(Scores(*before))

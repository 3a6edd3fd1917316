"""How heavy each day was at each approach, whichever of its hours were measured.

An hour's value is taken as a product: value[day, hour, a] = factor[day, a] × profile[class, a].
Hours of one class are alike: they share a time of day, a type of day and perhaps a mode.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Mask

ROUNDS = 8  # of a fit that is refined in turns
BLOCK_CELLS = 1_000_000  # worked on at once
FAINTEST = 0.02  # the least factor, so that hours without a queue have a logarithm
OUTLYING = 3  # median deviations, which is two standard deviations


@dataclass(frozen=True)
class Days:
    """Each field is (day, series)."""

    factor: Floats
    usual: Floats
    """What the measured hours add up to at a factor of 1. Zero where there are none."""
    hours: Floats

    @classmethod
    def of(cls, values: Floats, classes: Ints, after: Mask | None = None) -> "Days":
        """`values` is (day, hour, approach), and `classes` (day, hour), negative to leave out.

        With `after` (day,), an approach's class counts only if it was measured on both sides.
        """
        step = max(1, BLOCK_CELLS // classes.size)
        blocks = (values[..., at : at + step] for at in range(0, values.shape[2], step))
        return cls.beside(*(_fitted(block, classes, after) for block in blocks))

    @classmethod
    def at(cls, values: Floats, when: Mask, typical: Floats) -> "Days":
        """One hour of the day at all approaches, as one series. `when` is (day, hour)."""
        own, (total, usual) = values[when], np.zeros((2, len(when), 1))
        total[when.any(1), 0], usual[when.any(1), 0] = np.nansum(own, 1), ~np.isnan(own) @ typical
        return cls(share(total, usual), usual, np.sign(usual))

    @classmethod
    def beside(cls, *parts: "Days") -> "Days":
        fields = zip(*((part.factor, part.usual, part.hours) for part in parts), strict=True)
        return cls(*map(np.hstack, fields))

    def __getitem__(self, series: Ints | Mask | slice) -> "Days":
        return Days(self.factor[:, series], self.usual[:, series], self.hours[:, series])

    def on(self, days: Mask) -> "Days":
        return Days(self.factor, self.usual * days[:, None], self.hours * days[:, None])

    @cached_property
    def seen(self) -> Mask:
        return self.usual > 0

    @property
    def log(self) -> Floats:
        """Zero where nothing was measured."""
        return np.log(np.where(self.seen, np.maximum(self.factor, FAINTEST), 1))

    def fewest(self, after: Mask) -> Ints:
        """The days of the side that has fewer."""
        fewest: Ints = np.minimum(self.seen[after].sum(0), self.seen[~after].sum(0))
        return fewest

    def mean(self, days: Mask) -> Floats:
        """Of an hour on some days, had they had the same mix of hours as all days together."""
        return self._level(days) * share(self.usual.sum(0), self.hours.sum(0))

    def relative(self, days: Mask) -> Floats:
        """(day,): the first series as a share of its level on some days. NaN if not measured."""
        return np.where(self.seen, share(self.factor, self._level(days)), np.nan)[:, 0]

    def together(self, after: Mask) -> "Days":
        """The mean approach, as one series.

        One that is missing on a day is taken to differ from its own level on that side as the
        others do from theirs. So an approach that comes or goes moves nothing.
        """
        level = np.where(after[:, None], self._level(after), self._level(~after))
        size = share(self.usual.sum(0), self.hours.sum(0))
        departure = share((self.usual * self.factor).sum(1), (self.usual * level).sum(1))
        factor = departure * share(level @ size, size.sum())
        count = max(len(size), 1)
        hours = share(self.hours @ size, size.sum())
        return Days(factor[:, None], self.usual.sum(1)[:, None] / count, hours[:, None])

    def ordinary(self, after: Mask) -> Mask:
        """The series that changed about as most did, and not by roadworks or a new detector."""
        change = np.log(
            np.maximum(self._level(after), FAINTEST) / np.maximum(self._level(~after), FAINTEST)
        )
        ordinary = np.ones(len(change), bool)
        for _ in range(ROUNDS):
            off = np.abs(change - np.median(change[ordinary]))
            ordinary = off <= max(OUTLYING * np.median(off[ordinary]), np.median(off)) + 1e-6
        return ordinary

    def _level(self, days: Mask) -> Floats:
        return share((self.usual * self.factor)[days].sum(0), self.usual[days].sum(0))


def share(part: Floats, whole: Floats) -> Floats:
    """Zero where the whole is."""
    return part / np.where(whole > 0, whole, np.inf)


def members(groups: Ints, count: int = 0) -> csr_array:
    """(group, item): multiplying by it adds up each group. An item below zero is in none."""
    items = np.flatnonzero(groups >= 0)
    shape = count or groups.max(initial=0) + 1, len(groups)
    return csr_array((np.ones(len(items)), (groups[items], items)), shape)


def typical_hours(values: Floats, classes: Ints, days: Days) -> Floats:
    """(class, approach): the mean of each. A gap is filled from the same approach's other days
    and from how heavy the others were then, so that it matters little which hours were lost."""
    load = share((days.usual * days.factor).sum(1), days.usual.sum(1))
    typical = np.full((classes.max() + 1, values.shape[2]), np.nan)
    for class_ in np.unique(classes[classes >= 0]):
        own, loads = values[classes == class_], load[(classes == class_).any(1)]
        mean = share(np.nansum(own, 0), loads @ ~np.isnan(own)) * loads.mean()
        typical[class_] = np.where(np.isnan(own).all(0), np.nan, mean)
    seen = ~np.isnan(typical)  # a class that an approach never had follows the others' daily round
    round_ = share(np.nansum(typical, 1), seen.sum(1))
    return np.where(seen, typical, np.outer(round_, share(np.nansum(typical, 0), round_ @ seen)))


def classes_by_mode(times: Ints, modes: Ints, after: Mask) -> Ints:
    """Split the classes `times` (day, hour) by mode. Hours in a mode that one side lacks go.

    A change can itself alter the mode of a time of day. Where most of either side's hours would
    go, that time is not split.
    """
    classes = np.full(times.shape, -1)
    late, count = np.broadcast_to(after[:, None], times.shape), modes.max() + 2
    for time in np.unique(times[times >= 0]):
        now = times == time
        sides = modes[now & late], modes[now & ~late]
        shared = np.intersect1d(*sides)
        if all(2 * np.isin(side, shared).sum() > len(side) for side in sides):
            classes[now] = np.where(np.isin(modes[now], shared), time * count + modes[now] + 1, -1)
        else:
            classes[now] = time * count
    return classes


def _fitted(values: Floats, classes: Ints, after: Mask | None) -> Days:
    day, hour = np.nonzero(classes >= 0)
    own, flat = np.unique(classes[day, hour], return_inverse=True)[1], values[day, hour]
    of_class, of_day, seen = members(own), members(day, len(classes)), ~np.isnan(flat)
    if after is not None:
        late = after[day, None]
        seen &= ((of_class @ (seen & late) > 0) & (of_class @ (seen & ~late) > 0))[own]
    flat = np.where(seen, flat, 0).astype(float)
    by_class, by_day = of_class @ flat, of_day @ flat
    factor = np.ones_like(by_day)
    for _ in range(ROUNDS):
        profile = share(by_class, of_class @ (seen * factor[day]))
        usual = of_day @ (seen * profile[own])
        factor = share(by_day, usual)
    return Days(factor, usual, of_day @ seen)

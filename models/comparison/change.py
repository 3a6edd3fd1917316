"""A step or a trend in daily series, with an interval that takes days as the samples.

    log factor[day] = weekday + change × x[day] + response × demand[day] + drift[day] + noise[day]

The change is found by least squares, with each day weighted by its usual traffic. One day is much
like the next, so the interval allows for a drift. How strong and how lasting that is cannot be told
from a few weeks of one series: each kind is weighed by its restricted likelihood, and by how common
it is among all the series that are given.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax, stdtr

from ..arrays import Floats, Ints
from .days import Days, members, share

CONFIDENCE = 0.95
BLOCK_SERIES = 500  # worked on at once
_DRIFTS = [(0.0, 0.0)] + [(v, c) for c in (0.5, 0.8, 0.95) for v in (0.5, 2.0, 8.0, 32.0)]
VARIANCE, CARRY = np.transpose(_DRIFTS)
"""Of each kind of drift: its variance over the noise's, and its correlation from day to day."""
PRIOR = np.where(VARIANCE == 0, 0.4, 0.6 / (len(_DRIFTS) - 1))
PRIOR_SERIES = 5  # what that prior counts for, beside the series themselves
_STRONGER = (CARRY[:, None] == CARRY) & (VARIANCE[:, None] >= VARIANCE)


class Demand(NamedTuple):
    halves: Floats
    """(day, 2): the log factors of two halves of the places that show demand. What they share is
    demand, and where they differ is noise."""
    response: float
    """How a series is expected to follow it, before its own days are seen."""
    spread: float
    """The standard deviation of that expectation."""


@dataclass(frozen=True)
class Change:
    """In logs, for each series. The margin is NaN where the days leave nothing to judge by."""

    size: Floats
    margin: Floats


def change_in(
    days: Days, dates: Ints, x: Floats, demand: Demand | None = None, *, pooled: bool = False
) -> Change:
    """For a rise of 1 in `x` (day,). `dates` are rising ordinals.

    If `pooled`, the first series is a mean of such as the others. Their noise averages out in it,
    and a drift that they share does not, so its drift may be any stronger one than theirs.
    """
    blocks = range(0, days.factor.shape[1], BLOCK_SERIES)
    fits = [_fit(days[at : at + BLOCK_SERIES], dates, x, demand) for at in blocks]
    size, freedom, fit, variance = (np.concatenate(part, -1) for part in zip(*fits, strict=True))
    known, common = freedom >= 2, PRIOR
    for _ in range(50):
        chances = softmax(fit + np.log(common)[:, None], axis=0)
        common = chances[:, known].sum(1) + PRIOR_SERIES * PRIOR
    if pooled:
        chances[:, 0] = softmax(fit[:, 0] + np.log(_STRONGER @ (common / _STRONGER.sum(0))))
    margin = _margin(chances, np.sqrt(variance) + 1e-9, np.maximum(freedom, 1))
    return Change(size, np.where(known, margin, np.nan))


def _fit(days: Days, dates: Ints, x: Floats, demand: Demand | None) -> tuple[Floats, ...]:
    """The change and its degrees of freedom; and by kind of drift, the fit and the variance."""
    weekday, gaps = dates % 7, np.diff(dates, append=dates[-1])
    y, of_weekday = days.log, members(weekday)
    weight = share(days.usual * days.seen.sum(0), days.usual.sum(0))

    def centred(series: Floats) -> Floats:
        means: Floats = share(of_weekday @ (weight * series), of_weekday @ weight)[weekday]
        return series - means

    own_x = centred(x[:, None])
    spread = (weight * own_x**2).sum(0)
    contrast = share(weight * own_x, np.where(spread > 1e-9, spread, 0))

    def rest(series: Floats) -> Floats:
        explained: Floats = own_x * (contrast * series).sum(0)
        return centred(series) - explained

    freedom = (days.seen.sum(0) - (of_weekday @ weight > 0).sum(0) - 1) * (spread > 1e-9)
    design, offset, doubt = np.c_[np.eye(7)[weekday], x], 0.0, 0.0
    if demand:
        level, freedom = demand.halves.mean(1, keepdims=True), freedom - 1
        shift, design = (contrast * level).sum(0), np.c_[design, level]
        halves = rest(demand.halves[:, :1]), rest(demand.halves[:, 1:])
        slope, expected = _response(rest(y), halves, weight, freedom, demand.spread)
        offset, doubt = shift * expected * demand.response, (shift * expected * demand.spread) ** 2
        final = contrast - shift * slope
    else:
        final = contrast
    fit, noise = _likelihood(rest(y), weight, design, gaps, np.maximum(freedom, 1))
    plain = share(final**2, weight).sum(0)
    drifting = [v * _summed_covariance(final, dates, carry) for v, carry in _DRIFTS]
    return (final * y).sum(0) - offset, freedom, fit, noise * (plain + np.array(drifting)) + doubt


def _response(
    y: Floats, halves: tuple[Floats, Floats], weight: Floats, freedom: Ints, spread: float
) -> tuple[Floats, Floats]:
    """A series' response to demand is Σ slope × y, and a share of the expected response.

    The less demand has varied from day to day, the greater that share.
    """
    level = (halves[0] + halves[1]) / 2
    signal = np.maximum((weight * halves[0] * halves[1]).sum(0), 0)
    total, joint = (weight * level**2).sum(0), (weight * level * y).sum(0)
    left = (weight * y**2).sum(0) - share(joint**2, total)
    trust = share(signal, total) / (np.maximum(left, 0) / np.maximum(freedom, 1) + 1e-9)
    unsure = 1 / (trust * signal + spread**-2)
    return unsure * trust * weight * level, unsure / spread**2


def _likelihood(
    y: Floats, weight: Floats, design: Floats, gaps: Ints, freedom: Ints
) -> tuple[Floats, Floats]:
    """The restricted log likelihood and the noise's variance, each (drift, series).

    A Kalman filter takes the drift out of the series and the design alike, in linear time.
    """
    shape, terms = (len(_DRIFTS), y.shape[1]), design.shape[1]
    variance = VARIANCE[:, None]
    drift, doubt = np.zeros((*shape, terms + 1)), np.broadcast_to(variance, shape)
    squares, log_scale = np.zeros((*shape, terms + 1, terms + 1)), np.zeros(shape)
    for row, values, weights, gap in zip(design, y, weight, gaps, strict=True):
        news = np.c_[np.tile(row, (len(values), 1)), values] - drift
        precision = weights / (1 + weights * doubt)
        squares += (precision[..., None] * news)[..., None] * news[..., None, :]
        log_scale += np.log1p(weights * doubt)
        gain, carry = doubt * precision, CARRY[:, None] ** gap
        drift = carry[..., None] * (drift + gain[..., None] * news)
        doubt = carry**2 * doubt * (1 - gain) + variance * (1 - carry**2)
    roots = np.diagonal(np.linalg.cholesky(squares + 1e-9 * np.eye(terms + 1)), 0, -2, -1)
    logs = np.log(roots)
    fit = -log_scale / 2 - logs[..., :-1].sum(-1) - freedom * logs[..., -1]
    return fit, roots[..., -1] ** 2 / freedom


def _summed_covariance(contrast: Floats, dates: Ints, carry: float) -> Floats:
    """Σ contrast[i] × contrast[j] × carry^|dates[i] − dates[j]|, for each series."""
    total, earlier = np.zeros((2, contrast.shape[1]))
    for today, gap in zip(contrast, np.diff(dates, prepend=dates[0]), strict=True):
        earlier = earlier * carry**gap + today
        total += today * (2 * earlier - today)
    return np.asarray(total)


def _margin(chances: Floats, errors: Floats, freedom: Floats) -> Floats:
    """Where the mixture of t distributions leaves the right share outside. By bisection."""
    low, high = np.log(errors.min(0)), np.log(13 * errors.max(0))
    for _ in range(12):
        middle = (low + high) / 2
        outside = (2 * chances * stdtr(freedom, -np.exp(middle) / errors)).sum(0)
        short = outside > 1 - CONFIDENCE
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    margin: Floats = np.exp(high)
    return margin

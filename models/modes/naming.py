"""Readable names for modes, from what marks them: their hours, or else their places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..features.moments import Trait
from ..measures import Measure
from .prototypes import Prototypes

PERIODS = {
    "night": (23, 0, 1, 2, 3, 4),
    "early morning": (5, 6),
    "morning": (7, 8, 9),
    "midday": (10, 11, 12, 13, 14, 15),
    "evening": (16, 17, 18),
    "late evening": (19, 20, 21, 22),
}
PEAKS = {"morning": ((7, 8), range(5, 11)), "evening": ((17,), range(14, 20))}
"""The hours that a peak must fill, and those in which it must lie."""
WHOLE_DAY_H = 20  # history must cover this many hours of the day before a name speaks of time
TIMED = 0.65  # of a mode's time lies in the one or two periods that name it
SECOND_PERIOD = 0.3  # of its time earns a second period its place in the name
REGULAR = 0.2  # of its main period's time it fills: a mode that is rarer is known by its place
ONE_DAY_TYPE = 0.85  # of its time, weighing weekdays and weekends equally
EVERYWHERE = 0.85  # of the approaches are heavier than usual
NOWHERE = 0.03  # of the squared difference from the usual lies in heavier approaches
BALANCED = 0.6  # of any other mode's difference from the usual: it has no mark of its own
MAX_PLACE_CHARS = 48
PLACES = 3  # any of the first few places is apt, so that a name does not flutter between them
_TRAIT_WORDS = {
    Trait.LOAD: ("lighter", "heavier"),
    Trait.SIGMA: ("even", "surging"),
    Trait.TAU: ("quick swings", "slow swings"),
    Trait.DELTA: ("falling", "rising"),
}


@dataclass(frozen=True)
class Calendar:
    """Each row's place in the local week."""

    hour: Ints
    weekend: Mask


def name_modes(
    prototypes: Prototypes,
    labels: Ints,
    calendar: Calendar,
    *,
    places: Sequence[str],
    measure: Measure,
    former: Sequence[str | None],
) -> list[str]:
    """A distinct name for each mode. `places` has each column's. A former name stays while apt."""
    shares = np.bincount(labels) / len(labels)
    load = -prototypes.level if measure is Measure.SPEED else prototypes.level
    excess = load - shares @ load
    marked, lightest = np.linalg.norm(excess, axis=1), load.mean(1).argmin()
    apt = []
    for mode in range(len(shares)):
        siblings = prototypes.family == prototypes.family[mode]
        timed = _by_time(labels == mode, calendar, lightest=mode == lightest)
        placed = _by_place(excess[mode], places, measure)
        if len(shares) > 2 and marked[mode] < BALANCED * np.delete(marked, mode).min():
            placed = ["Balanced traffic"]
        elif mode != load.mean(1).argmax():
            placed = [name for name in placed if not name.endswith(" everywhere")]
        if siblings.sum() > 1:
            placed = ["Usual traffic"] if siblings.all() else placed
            placed = [f"{name}, {_by_trait(prototypes, mode, siblings)}" for name in placed]
        apt.append(["Usual traffic"] if len(shares) == 1 else timed or placed)
        if timed and measure is Measure.SPEED and mode == lightest:
            apt[-1] = ["Free flow"]
    names = [old if old in ones else None for old, ones in zip(former, apt, strict=True)]
    for mode in np.argsort(-shares, kind="stable"):
        if names[mode] is None:
            names[mode] = next((name for name in apt[mode] if name not in names), apt[mode][0])
    return _distinct([str(name) for name in names], excess.mean(1))


def brief(place: str) -> str:
    """SUMO names a joined junction after all its members."""
    return place if len(place) <= MAX_PLACE_CHARS else place[: MAX_PLACE_CHARS - 1] + "…"


def _by_time(inside: Mask, calendar: Calendar, *, lightest: bool) -> list[str]:
    if len(np.unique(calendar.hour)) < WHOLE_DAY_H:
        return []
    days, prefix = np.ones_like(inside), ""
    if all(len(np.unique(calendar.hour[calendar.weekend == w])) >= WHOLE_DAY_H for w in (0, 1)):
        weekday, weekend = inside[~calendar.weekend].mean(), inside[calendar.weekend].mean()
        if max(weekday, weekend) >= ONE_DAY_TYPE * (weekday + weekend):
            days = calendar.weekend == (weekend > weekday)
            prefix = "weekend " if weekend > weekday else "weekday "
    for name, (core, around) in PEAKS.items():
        rush = ~calendar.weekend & np.isin(calendar.hour, core)
        fills = inside[rush].sum() / max(rush.sum(), 1)
        lies = np.isin(calendar.hour[inside], around).mean()
        if fills >= REGULAR and lies >= TIMED and not lightest:
            return [f"{prefix}{name} peak".capitalize()]
    during = {name: days & np.isin(calendar.hour, hours) for name, hours in PERIODS.items()}
    share = {name: (inside & rows).sum() / inside.sum() for name, rows in during.items()}
    first, second = sorted(share, key=lambda name: -share[name])[:2]
    if share[first] + share[second] < TIMED or inside[during[first]].mean() < REGULAR:
        return []
    chosen = [first, second] if share[second] >= SECOND_PERIOD else [first]
    return [(prefix + " and ".join(name for name in PERIODS if name in chosen)).capitalize()]


def _by_place(excess: Floats, places: Sequence[str], measure: Measure) -> list[str]:
    heavier = (np.maximum(excess, 0) ** 2).sum() / max((excess**2).sum(), 1e-9)
    if heavier <= NOWHERE:
        return ["Free flow" if measure is Measure.SPEED else "Light traffic"]
    word = "Slow" if measure is Measure.SPEED else "Heavy"
    names, place = np.unique(places, return_inverse=True)
    marked = np.argsort(-np.bincount(place, np.maximum(excess, 0) ** 2), kind="stable")[:PLACES]
    around = [f"{word} around {brief(names[i])}" for i in marked]
    return [f"{word} everywhere", *around] if (excess > 0).mean() >= EVERYWHERE else around


def _by_trait(prototypes: Prototypes, mode: int, siblings: Mask) -> str:
    """The trait in which a mode differs most from the others in its family."""
    if prototypes.trait_discriminant is None:
        return ""
    centres = prototypes.trait_discriminant.centres
    traits = centres.reshape(len(centres), len(prototypes.traits), -1).mean(2)
    offsets = traits[mode] - traits[siblings].mean(0)
    clearest = int(np.abs(offsets).argmax())
    return _TRAIT_WORDS[prototypes.traits[clearest]][int(offsets[clearest] > 0)]


def _distinct(names: list[str], load: Floats) -> list[str]:
    """Modes of one name are told apart by their load."""
    distinct = list(names)
    for name in set(names):
        alike = [mode for mode in np.argsort(load, kind="stable") if names[mode] == name]
        if len(alike) > 1:
            middle = [f"level {rank}" for rank in range(2, len(alike))]
            words = ["lighter", *(["medium"] if len(middle) == 1 else middle), "heavier"]
            for mode, word in zip(alike, words, strict=True):
                distinct[mode] = f"{name}, {word}"
    return distinct

"""Names that an operator can learn: true of the mode, unique in its scope, and then fixed.

A name speaks of a mode's hours if they are regular, and else of its places or its load.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..features.moments import Trait
from ..measures import Measure
from .prototypes import Prototypes

PERIODS = {
    "night": (22, 7),
    "overnight": (21, 9),
    "early morning": (4, 9),
    "morning": (5, 12),
    "midday": (9, 17),
    "afternoon": (12, 19),
    "evening": (16, 24),
    "late evening": (19, 2),
    "daytime": (6, 21),
}
"""The hours of which each word is still true."""
PEAKS = {"morning peak": (5, 11), "evening peak": (14, 20)}
MOSTLY = 0.85  # of a mode's time, or of the approaches, of which its name must be true
REGULAR = 0.25  # of an hour's days: a mode that fills so much of it belongs to that hour
HEAVIER = 1.25  # times its usual value, or its free speed over its speed, before a place is named
MAX_PLACE_CHARS = 48
_TRAIT_WORDS = {
    Trait.SIGMA: ("even", "surging"),
    Trait.TAU: ("quick swings", "slow swings"),
    Trait.DELTA: ("falling", "rising"),
}


@dataclass(frozen=True)
class Calendar:
    """Each row's place in the local week."""

    hour: Ints
    weekend: Mask


@dataclass(frozen=True)
class Description:
    """What can truly be said of a mode, the best first."""

    timed: list[str]
    placed: list[str]
    load: float
    mostly: list[str]
    """Names of hours that are true enough to keep, though not to give."""

    def is_apt(self, name: str, *, fixed: bool) -> bool:
        """Whether it is true, and tells the hours if there are any to tell."""
        best = (self.timed or self.placed) + (self.mostly if fixed else [])
        return any(name == true or name.startswith(f"{true}, ") for true in best)

    @property
    def names(self) -> list[str]:
        return [*self.timed, *self.placed]


def describe_modes(
    prototypes: Prototypes,
    during: Mask,
    calendar: Calendar,
    *,
    places: Sequence[str],
    measure: Measure,
) -> list[Description]:
    """`during` (mode, row) says when each holds or is announced. `places` has each column's."""
    value, shares = prototypes.value.astype(float), during.mean(1) / during.mean(1).sum()
    part = slice(len(prototypes.columns))
    if measure is Measure.COUNT and prototypes.others:  # a count is low in a jam, too
        measure = next(other for other in Measure if other in prototypes.others)
        value = np.array([prototypes.typical(measure, mode) for mode in range(len(value))], float)
        part = prototypes.other_places[measure]
    if measure is Measure.SPEED:
        load = (value.max(0) + 1) / (value + 1)
        weight = np.log(load)
    else:
        usual = shares @ value
        load, weight = (value + 1) / (usual + 1), np.sqrt(value) - np.sqrt(usual)
    overall = np.log(load).mean(1)
    busy = overall > shares @ overall
    hours = [_by_time(own, calendar, busy=b) for own, b in zip(during, busy, strict=True)]
    return [
        Description(
            [name for name, exact in hours[mode].items() if exact],
            [
                name + _by_trait(prototypes, mode)
                for name in _by_place(
                    load[mode],
                    weight[mode],
                    places[part],
                    measure,
                    alone=not prototypes.family.any(),
                )
            ],
            float(overall[mode]),
            list(hours[mode]),
        )
        for mode in range(len(value))
    ]


def choose_names(
    modes: Mapping[str, Description], kept: Mapping[str, str], reserved: Iterable[str]
) -> dict[str, str]:
    """A name for each id. No name that is `kept` for an id or `reserved` is given to another."""
    names, taken = dict(kept), {name.casefold() for name in (*kept.values(), *reserved)}
    for id_, own in modes.items():
        if id_ not in names:
            loads = {names[other]: modes[other].load for other in modes if other in names}
            free = (name for name in _variants(own, loads) if name.casefold() not in taken)
            names[id_] = next(free, f"{own.names[0]}, {id_}")
            taken.add(names[id_].casefold())
    return names


def better_names(
    modes: Mapping[str, Description], names: Mapping[str, str], reserved: Iterable[str]
) -> dict[str, str]:
    """For the ids whose fixed names no longer suit them, where a name that does is free."""
    outdated = {id_ for id_, own in modes.items() if not own.is_apt(names[id_], fixed=True)}
    kept = {id_: name for id_, name in names.items() if id_ not in outdated}
    chosen = choose_names(modes, kept, [*reserved, *names.values()])
    return {
        id_: chosen[id_]
        for id_ in outdated
        if modes[id_].is_apt(chosen[id_], fixed=True) and not chosen[id_].endswith(id_)
    }


def _variants(own: Description, loads: Mapping[str, float]) -> Iterator[str]:
    """Once its best names are taken, a mode is the lighter or heavier kind of their holder."""
    for names in (own.timed[:1], own.timed[1:2], own.placed[:3], own.placed[3:]):
        yield from names
        for name in (name for name in names if name in loads and "," not in name):
            yield f"{name}, {'heavier' if own.load > loads[name] else 'lighter'}"


def brief(place: str) -> str:
    """SUMO names a joined junction after all its members."""
    return place if len(place) <= MAX_PLACE_CHARS else place[: MAX_PLACE_CHARS - 1] + "…"


def _hours(period: tuple[int, int]) -> Mask:
    first, stop = period
    return (np.arange(24) - first) % 24 < (stop - first) % 24


def _by_time(during: Mask, calendar: Calendar, *, busy: bool) -> dict[str, bool]:
    """The names that cover most of its time, the narrowest first, and whether each covers all its
    regular hours. There is none until a whole day, or parts of three, have been seen."""
    cell = calendar.weekend * 24 + calendar.hour
    seen, own = (np.bincount(cell, w, 48).reshape(2, 24) for w in (None, during))
    days = np.count_nonzero(np.diff(calendar.hour) < 0) + 1
    if np.count_nonzero(seen.sum(0)) < 24 * MOSTLY and days < 3:
        return {}
    regular = own >= REGULAR * np.maximum(seen, 1)
    if own[regular].sum() < own.sum() / 2:
        return {}
    periods = {name: _hours(hours) for name, hours in (PEAKS if busy else {}).items()}
    periods |= (single := {name: _hours(hours) for name, hours in PERIODS.items()})
    narrow = [name for name, hours in single.items() if hours.sum() < 12]
    periods |= {f"{a} and {b}": single[a] | single[b] for a, b in combinations(narrow, 2)}
    kinds = {"": [True, True]}
    if np.count_nonzero(seen, axis=1).min() >= MOSTLY * np.count_nonzero(seen.sum(0)):
        kinds |= {"weekday ": [True, False], "weekend ": [False, True]}
    found = []
    for (prefix, kind), (name, hours) in product(kinds.items(), periods.items()):
        named = np.outer(kind, hours)
        if (
            own[named].sum() >= MOSTLY * own.sum()
            and seen[named].sum() < MOSTLY * seen.sum()
            and all(
                regular[:, single[part]].any() for part in name.split(" and ") if part in single
            )
        ):
            # Two periods are more to learn than one, so they must be much narrower.
            width = named.sum() * (1 + (" and " in name) / 2)
            found.append(
                (
                    name not in PEAKS,
                    width,
                    (prefix + name).capitalize(),
                    not (regular & ~named).any(),
                )
            )
    return {name: exact for *_, name, exact in sorted(found)}


def _by_place(
    load: Floats, weight: Floats, places: Sequence[str], measure: Measure, *, alone: bool
) -> list[str]:
    """`load` is each approach's against its usual, and `weight` how much that marks the mode."""
    heavy, word = load >= HEAVIER, "Slow" if measure is Measure.SPEED else "Heavy"
    names, place = np.unique(places, return_inverse=True)
    marks = np.bincount(place, heavy * weight**2)
    around = [f"{word} around {brief(names[i])}" for i in np.argsort(-marks, kind="stable")]
    around = around[: np.count_nonzero(marks)]
    if heavy.mean() >= MOSTLY:
        return [f"{word} everywhere", *around]
    if measure is Measure.SPEED:
        calm = ["Free flow"] * bool((~heavy).mean() >= MOSTLY)
    elif np.median(load) <= 1 / HEAVIER:
        calm = ["Light traffic"]
    else:
        calm = ["Usual traffic" if alone else "Moderate traffic"] * bool(np.median(load) < HEAVIER)
    marked = marks.sum() > (weight**2).sum() / 4 and (measure is not Measure.SPEED or not calm)
    dips = np.bincount(place, (load <= 1 / HEAVIER) * weight**2)
    quiet = [f"Quiet around {brief(names[i])}" for i in np.argsort(-dips, kind="stable") if dips[i]]
    return ([*around, *calm] if marked else [*calm, *around]) + quiet


def _by_trait(prototypes: Prototypes, mode: int) -> str:
    """The trait in which a mode differs most from the others in its family, after a comma."""
    siblings = prototypes.family == prototypes.family[mode]
    if prototypes.by_traits is None or siblings.sum() == 1:
        return ""
    centres = prototypes.by_traits.centres
    traits = centres.reshape(len(centres), len(prototypes.traits), -1).mean(2)
    offsets = traits[mode] - traits[siblings].mean(0)
    clearest = int(np.abs(offsets).argmax())
    return ", " + _TRAIT_WORDS[prototypes.traits[clearest]][int(offsets[clearest] > 0)]

"""A library for a site whose columns have new numbers, or whose counts have a new unit."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..renumbering import Renumbering
from .discriminant import Discriminant
from .library import AreaModes, Dormant, Library
from .prototypes import Prototypes, column_keys, split_keys


def renumbered(library: Library, own: Renumbering, others: Mapping[str, Renumbering]) -> Library:
    """`own` is of the site's measure. An area that is left with no approach is left out."""

    def dormant(old: Dormant) -> Dormant:
        columns, theirs, places = _moved(*split_keys(old.columns), own, others)
        return Dormant(old.mode, column_keys(columns, theirs), old.level[places])

    def area(old: AreaModes) -> AreaModes | None:
        columns, theirs, places = _moved(old.prototypes.columns, old.prototypes.others, own, others)
        if not len(columns):
            return None
        prototypes = _only(old.prototypes, places, columns, theirs)
        return replace(old, prototypes=prototypes, dormant=tuple(map(dormant, old.dormant)))

    return _converted(library, area, own.learned)


def rescaled(library: Library, factors: Floats) -> Library:
    """For counts that are each approach's factor times what they were, and no other measure."""
    roots = np.sqrt(factors, dtype=np.float32)

    def dormant(old: Dormant) -> Dormant:
        own = split_keys(old.columns)[0]
        return Dormant(old.mode, own, old.level[: len(own)] * roots[own])

    def area(old: AreaModes) -> AreaModes:
        was, root = old.prototypes.without_others, roots[old.prototypes.columns]
        prototypes = replace(
            was,
            noise=was.noise * root,
            by_level=Discriminant(was.by_level.centres * root, was.by_level.axes / root),
            size=was.size * root**2,
            level=was.level * root,
            value=was.value * root**2,
        )
        return replace(old, prototypes=prototypes, dormant=tuple(map(dormant, old.dormant)))

    return _converted(library, area, lambda usual: usual * roots[: len(usual)])


def _converted(
    library: Library,
    area: Callable[[AreaModes], AreaModes | None],
    usual: Callable[[Floats], Floats],
) -> Library:
    areas, retired = (
        {scope: new for scope, old in scopes.items() if (new := area(old))}
        for scopes in (library.areas, library.retired)
    )
    model = library.local.model
    if (scale := model.load_scale).usual is not None:
        model = replace(model, load_scale=replace(scale, usual=usual(scale.usual)))
    return replace(library, areas=areas, retired=retired, local=replace(library.local, model=model))


def _moved(
    columns: Ints, theirs: Mapping[str, Ints], own: Renumbering, others: Mapping[str, Renumbering]
) -> tuple[Ints, dict[str, Ints], Ints]:
    """Both with their new numbers, and where each stood in the arrays by column."""
    (kept, places), offset, moved = own.among(columns), len(columns), dict[str, Ints]()
    for measure, old in theirs.items():
        new, at = others[measure].among(old) if measure in others else (old, np.arange(len(old)))
        moved |= {measure: new} if len(new) else {}
        places, offset = np.r_[places, offset + at], offset + len(old)
    return kept, moved, places


def _only(was: Prototypes, places: Ints, columns: Ints, others: dict[str, Ints]) -> Prototypes:
    def cut(whole: Discriminant, which: Ints) -> Discriminant:
        return Discriminant(whole.centres.take(which, 1), whole.axes.take(which, 1))

    own = places[: len(columns)]
    of_traits = (len(was.columns) * np.arange(len(was.traits))[:, None] + own).ravel()
    return replace(
        was,
        columns=columns,
        others=others,
        noise=was.noise[places],
        response=was.response[places],
        by_level=cut(was.by_level, places),
        size=was.size[own],
        by_traits=was.by_traits and cut(was.by_traits, of_traits),
        level=was.level.take(places, 1),
        value=was.value.take(own, 1),
        by_own_level=cut(was.by_own_level, own) if was.by_own_level and others else None,
    )

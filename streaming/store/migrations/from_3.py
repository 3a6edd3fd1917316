"""From formats 2 and 3: a library's prototypes, which are converted whenever they are read.

They lay in a space in which queues had unit length, and a trait told load. The same axes serve on
the levels themselves, with one more for the load. The next refit replaces them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....models.arrays import Floats, Ints, Mask
from ....models.features.moments import Trait
from ....models.modes.apartness import APART
from ....models.modes.discriminant import Discriminant
from ....models.modes.prototypes import Prototypes

NOISE_OVER_S = 180  # what the noise of a level was measured over


@dataclass(frozen=True)
class FormerSpace:
    scale: Floats
    usual: Floats
    shape_only: bool


@dataclass(frozen=True)
class FormerPrototypes:
    columns: Ints
    space: FormerSpace
    family: Ints
    shape: Discriminant
    traits: tuple[str, ...]
    size: Floats
    character: Discriminant | None
    settled: Floats
    reach: Floats
    level: Floats
    value: Floats
    members: Mask | None = None


def convert(read: Callable[[type], Any]) -> Prototypes:
    old: FormerPrototypes = read(FormerPrototypes)
    scale, queues = old.space.scale, old.space.shape_only
    lengths = np.linalg.norm(old.level / scale, axis=1)
    axes: Floats = old.shape.axes / scale
    centres: Floats = old.shape.centres[old.family] * scale
    reach: Floats = 2 * old.reach[old.family] / (lengths.mean() + 1e-6)
    if queues:
        load = old.space.usual / (np.linalg.norm(old.space.usual) + 1e-6) / scale
        axes = np.vstack([axes / np.hypot(lengths.mean(), 0.8 * len(scale) ** 0.5), load])
        centres, reach = old.level, 2 * old.reach[old.family]
    kept = np.array([trait != "load" for trait in old.traits], bool)
    by_traits, family = old.character, old.family
    if by_traits and kept.any():
        own = kept.repeat(len(scale))
        by_traits = Discriminant(by_traits.centres[:, own], by_traits.axes[:, own])
    else:
        by_traits, family = None, np.arange(len(family))
    return Prototypes(
        columns=old.columns,
        noise=scale,
        response=np.full(len(scale), 1 if queues else 0.5, np.float32),
        row_s=NOISE_OVER_S,
        by_level=Discriminant(centres, axes.astype(np.float32)),
        family=family,
        traits=tuple(Trait(trait) for trait in old.traits if trait != "load"),
        size=old.size,
        by_traits=by_traits,
        reach=np.hypot(reach, APART),
        level=old.level,
        value=old.value,
        members=old.members,
    )

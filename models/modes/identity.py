"""Carrying modes' ids from one library to the next."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays import Floats, Ints
from .library import AreaModes, Dormant, Mode
from .limits import APART_ONCE
from .prototypes import Prototypes

MIN_OVERLAP = 0.3  # of an old mode's time must lie in the new mode that takes its id
MAX_DORMANT = 16


@dataclass(frozen=True)
class Inheritance:
    forebears: list[Mode | None]
    """What each new mode was, if anything."""
    dormant: tuple[Dormant, ...]


def inherit(prototypes: Prototypes, labels: Ints, previous: AreaModes, before: Ints) -> Inheritance:
    """Match by overlap in time, and what is left by resemblance.

    `labels` gives each row's new mode. `before` gives its old one, and is negative for the rows
    that the old modes were not learned from: those cannot say what an id meant.
    """
    forebears: list[Mode | None] = [None] * len(prototypes.family)
    overlap = np.zeros((len(forebears), len(previous.modes)))
    np.add.at(overlap, (labels[before >= 0], before[before >= 0]), 1)
    for new, old in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        if overlap[new, old] > MIN_OVERLAP * overlap[:, old].sum():
            forebears[new] = previous.modes[old]

    dormant = [old for old in previous.remembered() if old.mode not in forebears]
    orphans = [new for new, forebear in enumerate(forebears) if forebear is None]
    if dormant and orphans:
        distances = np.array([_distances(old, prototypes) for old in dormant])
        for old, orphan in zip(*linear_sum_assignment(distances[:, orphans]), strict=True):
            new = orphans[orphan]
            if distances[old, new] <= min(distances[old].min(), APART_ONCE):
                forebears[new] = dormant[old].mode
    dormant = [old for old in dormant if old.mode not in forebears]
    return Inheritance(forebears, tuple(dormant[:MAX_DORMANT]))


def _distances(old: Dormant, prototypes: Prototypes) -> Floats:
    """From an old mode to each new one, relative to the new one's length."""
    level = np.full((1, len(prototypes.columns)), np.nan, np.float32)
    _, here, there = np.intersect1d(prototypes.columns, old.columns, return_indices=True)
    level[0, here] = old.level[there]
    space = prototypes.space
    points = space.embed(prototypes.level)
    length = np.maximum(np.linalg.norm(points, axis=1), 1 if space.shape_only else 1e-6)
    distances: Floats = np.linalg.norm(points - space.embed(level), axis=1) / length
    return distances

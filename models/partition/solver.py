"""srFGW on two distance matrices: by the tuned descent, or by the paper's Algorithm 1 on POT."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numba
import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from .descent import ONE, Fixed, best_of_restarts
from .graph import best_medoids, equation_one

MOST_ROUNDS = 100

Solver = Literal["tuned", "pot"]


def transport_plan(
    structure: Floats, attributes: Floats, k: int, alpha: float, restarts: int, seed: int
) -> Floats:
    """The plan of least loss, (node, zone), whose rows each sum to 1/N."""
    structure, squared = structure.astype(np.float64), np.square(attributes, dtype=np.float64)
    runs = (_run(structure, squared, k, alpha, seed + restart) for restart in range(restarts))
    return min(runs, key=lambda run: run[0])[1]


def _run(
    structure: Floats, squared: Floats, k: int, alpha: float, seed: int
) -> tuple[float, Floats]:
    from ot import gromov

    mass, delta = np.full(len(structure), 1 / len(structure)), structure.mean()
    with warnings.catch_warnings(action="ignore"):  # k-means may find fewer than k distinct rows
        plan = gromov.semirelaxed_init_plan(
            structure, delta * (1 - np.eye(k)), mass, method="kmeans", random_state=seed
        )
    for _ in range(MOST_ROUNDS):
        before = plan[:, plan.sum(0) > 0]
        medoids = (before.T @ squared).argmin(1)
        target = delta * (1 - np.eye(len(medoids)))
        plan, log = gromov.semirelaxed_fused_gromov_wasserstein(
            squared[:, medoids], structure, target, mass, alpha=alpha, G0=before, log=True
        )
        if np.abs(plan - before).max() < 1e-12:
            break
    return float(log["srfgw_dist"]), plan


RESTARTS = 100  # as in the paper
SYMMETRY_ROWS = 32  # compared with their columns; a whole transpose costs several restarts
ROUNDING = 1e-6  # how far outside [0, 1] a scaled distance may fall


@dataclass(frozen=True)
class Solution:
    labels: Ints  # (node,) zones count from 0 in order of first appearance; none is empty
    medoids: Ints  # (zone,) the node whose attributes stand for each zone
    objective: float
    """Equation 1 for these labels and medoids."""
    memberships: Floats | None = None  # (node, zone), rows summing to 1; from POT alone


def srfgw(
    structure: ArrayLike,
    attributes: ArrayLike,
    k: int,
    alpha: float = 0.5,
    restarts: int = RESTARTS,
    seed: int = 0,
    *,
    solver: Solver = "tuned",
) -> Solution:
    """Split N nodes into at most `k` zones by the semi-relaxed fused Gromov–Wasserstein method.

    Both matrices are N×N distances, scaled to [0, 1] and not squared. `alpha` runs from 0, where
    only the attributes count, to 1, where only the structure does. Zones need not be connected.
    """
    structure, attributes = _square(structure, "structure"), _square(attributes, "attributes")
    if structure.shape != attributes.shape:
        raise ValueError(f"structure is {structure.shape}, but attributes is {attributes.shape}")
    if k < 1 or restarts < 1 or not 0 <= alpha <= 1:
        raise ValueError(f"{k=} and {restarts=} must be at least 1, and {alpha=} from 0 to 1")
    if solver not in ("tuned", "pot"):
        raise ValueError(f'{solver=} must be "tuned" or "pot"')
    k, alpha = min(k, len(structure)), float(alpha)
    (roads, delta), (unlike, _) = _fixed(structure, "structure"), _fixed(attributes, "attributes")
    some = slice(None, None, 1 + len(roads) // SYMMETRY_ROWS)
    if (np.abs(roads[some].astype(np.int32) - roads[:, some].T) > 1).any():
        roads = roads // 2 + roads.T // 2  # one-way distances: a pair counts in both directions

    memberships = None
    if solver == "pot":
        plan = transport_plan(structure, attributes, k, alpha, restarts, seed)
        labels, kept = in_order_of_appearance(plan.argmax(1))
        medoids = best_medoids(labels, attributes)
        memberships = plan[:, kept] / plan[:, kept].sum(1, keepdims=True)
    else:
        labels, medoids = best_of_restarts(
            np.ascontiguousarray(roads), unlike, delta, k, alpha, restarts, seed
        )
        labels, kept = in_order_of_appearance(labels)
        medoids = medoids[kept]
    objective = equation_one(labels, medoids, structure, attributes, alpha, delta)
    return Solution(labels, medoids, objective, memberships)


def in_order_of_appearance(labels: Ints) -> tuple[Ints, Ints]:
    """The labels renumbered from 0, and the old label of each new one."""
    old, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[inverse], old[order]


def _square(values: ArrayLike, name: str) -> Floats:
    matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"{name} has the shape {matrix.shape}; give an N×N matrix of distances")
    return np.ascontiguousarray(matrix, np.float32 if matrix.dtype == np.float32 else np.float64)


def _fixed(matrix: Floats, name: str) -> tuple[Fixed, float]:
    """A checked copy in fixed point, and the mean."""
    copy = np.empty(matrix.shape, np.uint16)
    total, outside = _copy(matrix.reshape(-1), copy.reshape(-1))
    if outside:
        raise ValueError(f"{name} holds {outside:,} values that are not in [0, 1]; scale it first")
    return copy, total / matrix.size


@numba.njit(cache=True, nogil=True, fastmath={"reassoc"})
def _copy(values: Floats, copy: Fixed) -> tuple[float, int]:
    total, inside = 0.0, 0
    for i in range(len(values)):
        value = values[i]
        total += value
        inside += (value >= -ROUNDING) & (value <= 1 + ROUNDING)
        copy[i] = np.int32(value * ONE + 0.5)
    return total, len(values) - inside

"""The paper's Algorithm 1 on POT: slow, but with soft memberships, and independent of the rest."""

import warnings

import numpy as np

from ..arrays import Floats

MOST_ROUNDS = 100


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

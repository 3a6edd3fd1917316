"""Random paths along the roads."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Ints


def random_walks(roads: csr_array, starts: Ints, nodes: int, rng: np.random.Generator) -> Ints:
    """(step, path), with `nodes` steps. A walk turns back only at a dead end."""
    paths = np.empty((nodes, len(starts)), np.int32)
    degree, before, here = np.diff(roads.indptr), np.full(len(starts), -1), starts
    for step in range(nodes):
        paths[step] = here
        # Draw among all neighbours but the last, which stands in for the way back.
        choices = np.maximum(degree[here] - (before >= 0), 1)
        drawn = roads.indices[roads.indptr[here] + rng.integers(choices)]
        last = roads.indices[roads.indptr[here + 1] - 1]
        before, here = here, np.where(drawn == before, last, drawn)
    return paths

"""The srFGW solver beside the paper's algorithm on POT, and DTW beside dtaidistance's C code.

Times are CPU time on one thread, on made-up cities with six districts and five restarts. On graphs
of a few hundred nodes, POT sometimes finds a better minimum.
"""

import os

os.environ["NUMBA_NUM_THREADS"] = "1"

import time
from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
import ot  # noqa: F401  (its libraries must be loaded before their threads can be limited)
from dtaidistance import dtw
from threadpoolctl import threadpool_limits

from modewatch.models.partition import Attribute, attribute_distances, rescale, srfgw
from modewatch.simulators.planted_cities import BAND, City

from .data import markdown

K, RESTARTS, NOISE = 6, 5, 0.5
SOLVED = ((1500, 0.5), (1500, 0.8), (5000, 0.5))  # nodes and α
WARPED = ((1500, 1, BAND), (800, 7, 2), (400, 1, None))  # curves, days and band


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - start, result


def solvers(nodes: int, alpha: float) -> tuple[object, ...]:
    city = City.make(nodes, K, seed=nodes)
    graph = city.graph(city.curves(0, noise=NOISE))
    structure = rescale(graph.path_lengths(np.arange(nodes))).astype(np.float64)
    attributes = attribute_distances(graph.attributes).astype(np.float64)
    on_pot = partial(srfgw, solver="pot")
    for solve in (srfgw, on_pot):  # imports and compiled code
        solve(structure[:50, :50], attributes[:50, :50], K, 0.5, 1)
    ours_s, ours = timed(srfgw, structure, attributes, K, alpha, RESTARTS)
    peer_s, peer = timed(on_pot, structure, attributes, K, alpha, RESTARTS)
    excess = ours.objective / peer.objective - 1
    return f"{nodes:,}", alpha, *times(peer_s, ours_s), f"{excess:+.3%}"


def times(peer_s: float, ours_s: float) -> tuple[str, str, str]:
    return f"{peer_s:.2f} s", f"{ours_s:.3f} s", f"{peer_s / ours_s:.0f}×"


def time_warping(count: int, days: int, band: int | None) -> tuple[object, ...]:
    curves = City.make(count, K, seed=0).curves(0, days=days).astype(np.float64)
    theirs = partial(dtw.distance_matrix, window=band and band + 1, use_c=True, parallel=False)
    Attribute.curves(curves[:2]).distances()
    theirs(curves[:2])
    ours_s, ours = timed(lambda: Attribute.curves(curves, band=band).distances())
    peer_s, expected = timed(theirs, curves)
    error = (np.abs(ours - expected) / np.maximum(expected, 1e-9)).max()
    return f"{count:,} × {curves.shape[1]}", band or "none", *times(peer_s, ours_s), f"{error:.0e}"


def main() -> None:
    with threadpool_limits(1):
        markdown(
            ("Nodes", "α", "POT", "Modewatch", "Speed-up", "Equation 1, against POT's"),
            starmap(solvers, SOLVED),
        )
        markdown(
            ("Curves × steps", "Band", "dtaidistance", "Modewatch", "Speed-up", "Largest error"),
            starmap(time_warping, WARPED),
        )


if __name__ == "__main__":
    main()

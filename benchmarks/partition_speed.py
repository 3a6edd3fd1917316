"""The tuned solver beside POT, and DTW beside dtaidistance: one thread, CPU time, in one run.

    python -m benchmarks.partition_speed [--nodes N ...] [--restarts R] [--baseline FILE]

The peer is the paper's algorithm on POT: Modewatch's own, or the function
`srfgw(structure, attributes, k, alpha, restarts)` of the file given as the baseline.
"""

import os

os.environ["NUMBA_NUM_THREADS"] = "1"

import argparse
import runpy
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ot  # noqa: F401  (its libraries must be loaded before their threads can be limited)
from dtaidistance import dtw
from threadpoolctl import threadpool_limits

from modewatch.models.partition import Attribute, attribute_distances, objective, rescale, srfgw

from .partition_cities import BAND, City

K, ALPHAS, NOISE = 6, (0.5, 0.8), 0.5


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - start, result


def solvers(nodes: int, restarts: int, peer: Callable[..., Any]) -> None:
    city = City.make(nodes, K, seed=nodes)
    graph = city.graph(city.curves(0, noise=NOISE))
    structure = rescale(graph.path_lengths(np.arange(nodes))).astype(np.float64)
    attributes = attribute_distances(graph.attributes).astype(np.float64)
    for solve in (srfgw, peer):  # imports and compiled code
        solve(structure[:50, :50], attributes[:50, :50], K, 0.5, 1)
    for alpha in ALPHAS:
        ours_s, ours = timed(srfgw, structure, attributes, K, alpha, restarts)
        peer_s, labels = timed(peer, structure, attributes, K, alpha, restarts)
        excess = ours.objective / objective(labels, structure, attributes, alpha) - 1
        print(
            f"| {nodes:,} | {alpha} | {peer_s:.2f} s | {ours_s:.3f} s | {peer_s / ours_s:.0f}× "
            f"| {excess:+.3%} |",
            flush=True,
        )


def time_warping(count: int, days: int, band: int | None) -> None:
    curves = City.make(count, K, seed=0).curves(0, days=days).astype(np.float64)
    theirs = partial(dtw.distance_matrix, window=band and band + 1, use_c=True, parallel=False)
    Attribute.curves(curves[:2]).distances()
    theirs(curves[:2])
    ours_s, ours = timed(lambda: Attribute.curves(curves, band=band).distances())
    peer_s, expected = timed(theirs, curves)
    error = (np.abs(ours - expected) / np.maximum(expected, 1e-9)).max()
    print(
        f"| {count:,} × {curves.shape[1]} | {band or 'none'} | {peer_s:.2f} s | {ours_s:.3f} s "
        f"| {peer_s / ours_s:.0f}× | {error:.0e} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="*", default=[1500, 5000])
    parser.add_argument("--restarts", type=int, default=5)
    parser.add_argument("--baseline")
    options = parser.parse_args()

    def on_pot(*arguments: Any) -> Any:
        return srfgw(*arguments, solver="pot").labels

    peer = runpy.run_path(options.baseline)["srfgw"] if options.baseline else on_pot
    with threadpool_limits(1):
        print("| Curves × steps | Band | dtaidistance | Modewatch | Speed-up | Largest error |")
        print("|---|---|---|---|---|---|")
        for case in ((1500, 1, BAND), (800, 7, 2), (600, 1, None)):
            time_warping(*case)
        print("\n| Nodes | α | POT | Modewatch | Speed-up | Equation 1, against POT's |")
        print("|---|---|---|---|---|---|")
        for nodes in options.nodes:
            solvers(nodes, options.restarts, peer)


if __name__ == "__main__":
    main()

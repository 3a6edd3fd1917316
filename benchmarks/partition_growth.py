"""From curves to connected zones, with k and α chosen: time and memory as the network grows.

    python -m benchmarks.partition_growth [PLOT.svg]

Each size runs in a fresh process through `partition_history`, as the live job does. The time leaves
out making the city and loading compiled code. The memory is the process's peak, with both.
"""

import math
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from sklearn.metrics import adjusted_rand_score

from modewatch.models.measures import Measure
from modewatch.streaming.zoning import partition_history

from .partition_cities import City

SIZES = (500, 2000, 8000, 30_000, 100_000)
APPROACHES = {1: "#0072b2", 4: "#d55e00"}  # per node, and their colour in the plot
DISTRICTS = 6


def run(nodes: int, approaches: int) -> tuple[float, float, float, int, float]:
    """CPU and wall seconds, gigabytes, the chosen k, and the agreement with the planted zones."""
    for size in (700, nodes):
        city = City.make(size, DISTRICTS, seed=0)
        inputs = city.network(), *city.history(0, approaches=approaches)
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        zoning = partition_history(*inputs, measure=Measure.QUEUE_M, timezone="UTC")
        cpu_s, wall_s = time.process_time() - cpu_s, time.perf_counter() - wall_s
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    ari = adjusted_rand_score(city.districts, [zoning.groups[f"n{i}"] for i in range(nodes)])
    return cpu_s, wall_s, peak_gb, zoning.k, ari


def plot(seconds: dict[int, list[float]]) -> str:
    def x(nodes: float) -> float:
        return round(70 + 200 * math.log10(nodes / 400), 1)

    def y(cpu_s: float) -> float:
        return round(270 - 110 * math.log10(cpu_s / 0.5), 1)

    parts = ['<rect width="600" height="320" fill="white"/>']
    for tick in (1, 3, 10, 30):
        parts.append(f'<path d="M70 {y(tick)}H570" stroke="#e2e5ea"/>')
        parts.append(f'<text x="62" y="{y(tick) + 4}" text-anchor="end">{tick} s</text>')
    parts += [f'<text x="{x(n)}" y="290" text-anchor="middle">{n:,}</text>' for n in SIZES]
    parts.append('<text x="320" y="312" text-anchor="middle">Intersections</text>')
    parts.append('<text x="70" y="20">CPU time, by approaches per intersection</text>')
    for approaches, times in seconds.items():
        points = " ".join(f"{x(n)},{y(s)}" for n, s in zip(SIZES, times, strict=True))
        colour = APPROACHES[approaches]
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts.append(f'<text x="558" y="{y(times[-1]) + 4}" fill="{colour}">{approaches}</text>')
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 320" width="600" '
    return "\n".join((head + 'font-family="sans-serif" font-size="13">', *parts, "</svg>\n"))


def main(out: str | None = None) -> None:
    print("| Nodes | Approaches each | CPU | Wall | Peak memory | k chosen | ARI |")
    print("|---|---|---|---|---|---|---|")
    seconds: dict[int, list[float]] = {approaches: [] for approaches in APPROACHES}
    for approaches in APPROACHES:
        for nodes in SIZES:
            with ProcessPoolExecutor(1) as process:
                cpu_s, wall_s, peak_gb, k, ari = process.submit(run, nodes, approaches).result()
            seconds[approaches].append(cpu_s)
            print(
                f"| {nodes:,} | {approaches} | {cpu_s:.1f} s | {wall_s:.1f} s | {peak_gb:.2f} GB "
                f"| {k} | {ari:.2f} |",
                flush=True,
            )
    if out:
        Path(out).write_text(plot(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""From a day's curves to connected zones, with k and α left open, in made-up cities.

ARI is the agreement with six planted districts. A week's curves take longer.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from sklearn.metrics import adjusted_rand_score

from modewatch.models.measures import Measure
from modewatch.simulators.planted_cities import City
from modewatch.streaming.refit.zones import partition_history

from .data import markdown

SIZES = (500, 8000, 30_000, 100_000)
APPROACHES = (1, 4)  # of each node
DISTRICTS = 6


def run(nodes: int, approaches: int) -> tuple[float, float, int, float]:
    """CPU seconds, gigabytes, the chosen k, and the agreement with the planted zones."""
    for size in (700, nodes):
        city = City.make(size, DISTRICTS, seed=0)
        inputs = city.network(), *city.history(0, approaches=approaches)
        began = time.process_time()
        zoning = partition_history(*inputs, measure=Measure.QUEUE_M, timezone="UTC")
        cpu_s = time.process_time() - began
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    ari = adjusted_rand_score(city.districts, [zoning.groups[f"n{i}"] for i in range(nodes)])
    return cpu_s, peak_gb, zoning.k, ari


def main() -> None:
    table = []
    for approaches in APPROACHES:
        for nodes in SIZES:
            with ProcessPoolExecutor(1) as process:
                cpu_s, peak_gb, k, ari = process.submit(run, nodes, approaches).result()
            table.append(
                (f"{nodes:,}", approaches, f"{cpu_s:.1f} s", f"{peak_gb:.2f} GB", k, f"{ari:.2f}")
            )
    markdown(("Nodes", "Approaches each", "CPU time", "Peak memory", "k chosen", "ARI"), table)


if __name__ == "__main__":
    main()

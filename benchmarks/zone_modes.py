"""One district's demand changes four times in five hours of a frozen replay. Zones are listed by
their distance from the district's worst queue, and scored by ARI against that demand.
"""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from modewatch.models.timeline import modes_at
from modewatch.simulators.rig import bench
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.store.versions import Zonings

from .data import markdown
from .runs import Run, networks


def main() -> None:
    rows = []
    for seed in networks():
        history, run = Run.of(seed, "local"), Run.of(seed, "local2")
        network = read_network(run.folder / "city.net.xml")
        ticks = run.ticks()
        labels = run.labels()
        with bench(network=network) as site:
            site.learn(history.feed)
            site.replay(run.feed, freeze=True)
            timelines, zone_of = site.timelines("zone"), Zonings(site.store).get().zone_of
        rise = ticks.values[labels == "local"].mean(0) - ticks.values[labels == "midday"].mean(0)
        position = {node.id: node.position for node in network.nodes}
        places = np.array([position[approach.intersection] for approach in ticks.approaches])
        zones = np.array([zone_of[approach.intersection] for approach in ticks.approaches])
        away_m = np.linalg.norm(places - places[rise.argmax()], axis=1)
        distance_m = {zone: away_m[zones == zone].min() for zone in timelines}
        for zone in sorted(timelines, key=distance_m.__getitem__):
            ari = adjusted_rand_score(labels, modes_at(timelines[zone], run.times()))
            rows.append((seed, f"{distance_m[zone]:.0f} m", len(timelines[zone]) - 1, f"{ari:.2f}"))
    switching = [row for row in rows if row[2]]
    markdown(("Network", "Zone's distance", "Switches", "ARI"), switching)
    print(f"The other {len(rows) - len(switching)} zones never switch.")


if __name__ == "__main__":
    main()

"""When one district's demand changes in SUMO, which zones change their mode?"""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from modewatch.streaming.network import read_network
from modewatch.streaming.store.zonings import Zonings

from .bench import bench, modes_at
from .runs import Run, networks


def main() -> None:
    for seed in networks(__doc__):
        history, run = Run.of(seed, "local"), Run.of(seed, "local2")
        network, ticks, labels = (
            read_network(run.folder / "city.net.xml"),
            run.ticks(),
            run.labels(),
        )
        with bench(network=network) as site:
            site.learn(history.feed)
            site.replay(run.feed, freeze=True)
            timelines, zone_of = site.timelines("zone"), Zonings(site.store).get().zone_of
        rise = ticks.values[labels == "local"].mean(0) - ticks.values[labels == "midday"].mean(0)
        position = {node.id: node.position for node in network.nodes}
        places = np.array([position[approach.intersection] for approach in ticks.approaches])
        zones = np.array([zone_of[approach.intersection] for approach in ticks.approaches])
        away_m = np.linalg.norm(places - places[rise.argmax()], axis=1)
        print(f"network {seed}, where the demand changes {len(run.truth) - 1} times:")
        for zone in sorted(timelines, key=lambda zone: away_m[zones == zone].min()):
            agreement = adjusted_rand_score(labels, modes_at(timelines[zone], run.times()))
            print(
                f"  {zone}: {away_m[zones == zone].min():4.0f} m from the district's worst queue, "
                f"{len(timelines[zone]) - 1} switches, ARI {agreement:.2f}"
            )


if __name__ == "__main__":
    main()

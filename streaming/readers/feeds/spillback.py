"""An approach's queue from those of single links, which a map cuts wherever a road changes."""

from collections.abc import Sequence

import numpy as np

from ....models.arrays import Floats
from ...network import Link

FULL_M = 12  # a queue that ends this near a link's start has no room for another vehicle and gap


class Spillback:
    """A queue runs on upstream for as long as each link is full.

    `roads` has the links of each approach, from the stop line back. `watched` is the share of a
    link, from its end, in which queues are measured.
    """

    def __init__(self, roads: Sequence[Sequence[Link]], *, watched: float = 1) -> None:
        links = {link.id: link.length_m or 0 for road in roads for link in road}
        self.columns = {id_: column for column, id_ in enumerate(links)}
        """Of each link, by its id, in the arrays that are passed in."""
        self._lengths_m = np.array([*links.values()], np.float64)
        self._watched_m = watched * self._lengths_m
        self._roads = np.full((len(roads), max(map(len, roads)) + 1), -1)  # (approach, depth)
        for row, road in zip(self._roads, roads, strict=True):
            row[: len(road)] = [self.columns[link.id] for link in road]

    def queues(
        self, metres: Floats, *, segments: Floats | None = None, vehicles: Floats | None = None
    ) -> Floats:
        """(step, approach) from (step, link): in metres, or in `vehicles` if those are given.

        `segments` says of how many parts a link's queue is the sum. Each may leave a little room.
        """
        room_m = FULL_M if segments is None else FULL_M * np.maximum(segments, 1)
        full = metres >= self._watched_m - room_m
        own = metres if vehicles is None else vehicles
        queues = own[:, self._roads[:, 0]]
        step, approach = np.nonzero(full[:, self._roads[:, 0]] & (self._roads[:, 1] >= 0))
        link, ahead, depth = self._roads[approach, 0], np.zeros(len(step)), 1
        while len(step):
            ahead += self._lengths_m[link] if vehicles is None else own[step, link]
            link = self._roads[approach, depth]
            queued = own[step, link] > 0  # a link too short to stand on is passed over
            queues[step[queued], approach[queued]] = (ahead + own[step, link])[queued]
            depth += 1
            on = full[step, link] & (self._roads[approach, depth] >= 0)
            step, approach, link, ahead = step[on], approach[on], link[on], ahead[on]
        return queues

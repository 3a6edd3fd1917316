"""Working a controller's ticks out again when some of its events come after later ones."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, Mask
from .estimator import Estimates, Estimator

KEPT_S = 600  # of each controller's events: as long as the binner keeps the readings they gave
FEW = 100_000  # events, which are kept whatever their age


class Revision(NamedTuple):
    """By measure. A value that has changed is in both."""

    withdrawn: dict[str, Estimates]
    added: dict[str, Estimates]


@dataclass
class RecentEvents:
    """Those that an estimator has taken, from which it can be run again."""

    settled: Estimator
    """As it was before them."""
    logs: list[Ints] = field(default_factory=list)
    """The device, time and word of each event. The first is what `settle` has left."""

    def add(self, estimator: Estimator, log: Ints) -> Revision | None:
        """Call it before the estimator takes the log. It is put right for the late events there."""
        timely, revision = estimator.timely(log), None
        if not timely.all():
            late = log[:, ~timely]
            if (late := late[:, estimator.resumed(self.settled).timely(late)]).size:
                revision = self._revise(estimator, late)
            log = np.c_[late, log[:, timely]]
        self.logs.append(log)
        return revision

    def settle(self, estimator: Estimator) -> bool:
        """Let the old events go, once they have doubled. Returns whether it was time to."""
        sizes = [log.shape[1] for log in self.logs]
        if not sizes or sum(sizes) < max(FEW, 2 * sizes[0]):
            return False
        log = np.concatenate(self.logs, 1)
        kept = estimator.timely(log, slack_s=KEPT_S)
        self.settled, self.logs = estimator.resumed(self.settled), [log[:, kept]]
        self.settled.take(*log[:, ~kept])
        return True

    def _revise(self, estimator: Estimator, late: Ints) -> Revision:
        estimator.discover(late)
        theirs = np.bincount(late[0], minlength=len(estimator.devices)) > 0
        known = np.concatenate([late[:, :0], *(log[:, theirs[log[0]]] for log in self.logs)], 1)
        was = estimator.resumed(self.settled).take(*known).estimates
        now = (again := estimator.resumed(self.settled)).take(*np.c_[known, late]).estimates
        estimator.adopt(again, theirs)
        return Revision(_without(was, now), _without(now, was))


def _without(some: dict[str, Estimates], others: dict[str, Estimates]) -> dict[str, Estimates]:
    left = {}
    for measure, own in some.items():
        new = ~_among(own, others[measure]) if measure in others else slice(None)
        left[measure] = Estimates(
            own.times_ms[new], own.columns[new], own.values[new], own.approaches
        )
    return left


def _among(own: Estimates, others: Estimates) -> Mask:
    number = {approach: n for n, approach in enumerate(own.approaches)}
    columns = np.array([number.get(a, len(number)) for a in others.approaches])[others.columns]
    keys, theirs = own.times_ms << 20 | own.columns, others.times_ms << 20 | columns
    _, at, their_at = np.intersect1d(keys, theirs, return_indices=True)
    same = np.zeros(len(keys), bool)
    same[at] = own.values[at] == others.values[their_at]
    return same

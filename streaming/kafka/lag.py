"""How far the service is behind the senders."""

from dataclasses import dataclass

from .lanes import OUTAGE_S, Marks
from .merge import Merge


@dataclass(frozen=True)
class Lag:
    records: int = 0
    """In the readings topic, and not yet merged."""
    caught_up: float = 0
    """When every partition was last read to its end, in epoch seconds on the broker's clock."""
    unattended: int = 0
    """Partitions on which no worker reports."""
    skipped: int = 0

    @classmethod
    def of(cls, merge: Merge | None, ends: dict[int, int], *, unheard_s: float) -> "Lag":
        """From each partition's end offset, and the time since the log's last batch came."""
        if not merge:
            unattended = len(ends) if unheard_s > OUTAGE_S else 0
            return cls(records=sum(ends.values()), unattended=unattended)
        marks = {n: merge.lanes[n].marks if n in merge.lanes else Marks() for n in ends}
        now = merge.progress.now + unheard_s  # the log's own time: our clock may differ from it
        return cls(
            records=sum(max(0, end - (marks[n].next_offset or 0)) for n, end in ends.items()),
            caught_up=min(mark.caught_up for mark in marks.values()),
            unattended=sum(now - mark.reported > OUTAGE_S for mark in marks.values()),
            skipped=merge.progress.skipped,
        )

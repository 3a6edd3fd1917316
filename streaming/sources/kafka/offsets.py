"""How far each partition of the readings has been read, so that no record counts twice or never."""

import logging
import sys
from dataclasses import dataclass, field

from ...binning.watermark import OUTAGE_S
from .batch import Header, OffsetRange

log = logging.getLogger(__name__)


@dataclass
class Partition:
    """Times are epoch seconds on the broker's clock."""

    next_offset: int | None = None
    epoch: int = -1
    short: bool = False
    """Its last report had it end before what has been read."""
    reported: float = 0
    caught_up: float = 0
    read_until: float = 0
    """All that had arrived by then has been read."""


@dataclass(frozen=True)
class Lag:
    records: int = 0
    """In the readings topic, and not yet merged."""
    caught_up: float = 0
    """When every partition was last read to its end, in epoch seconds on the broker's clock."""
    unattended: int = 0
    """Partitions on which no worker reports."""
    skipped: int = 0


@dataclass
class Offsets:
    topic_id: str | None = None
    skipped: int = 0
    """Those that were gone from Kafka before they were read."""
    partitions: list[Partition] = field(default_factory=list)
    now: float = 0
    """The latest time stamp in the log of batches."""

    def take(self, header: Header, appended: float) -> dict[int, int]:
        """Move on by one batch. Returns the first offset that is new in each of its partitions."""
        self.now = max(self.now, appended)
        if header.topic_id != self.topic_id:  # made anew, so its offsets start over
            self.topic_id, self.partitions = header.topic_id, []
        self.partitions += [Partition() for _ in range(len(self.partitions), header.partitions)]
        return {span.partition: self._take(span) for span in header.spans}

    def lag(self, ends: dict[int, int], *, unheard_s: float) -> Lag:
        """From each partition's end offset, and the time since the log's last batch came."""
        known = dict(enumerate(self.partitions))
        partitions = {n: known.get(n, Partition(reported=self.now)) for n in ends}
        now = self.now + unheard_s  # the log's own time: our clock may differ from it
        return Lag(
            records=sum(max(0, end - (partitions[n].next_offset or 0)) for n, end in ends.items()),
            caught_up=min(partition.caught_up for partition in partitions.values()),
            unattended=sum(now - p.reported > OUTAGE_S for p in partitions.values()),
            skipped=self.skipped,
        )

    def _take(self, span: OffsetRange) -> int:
        partition = self.partitions[span.partition]
        seen = span.start if partition.next_offset is None else partition.next_offset
        if 0 <= span.epoch < partition.epoch and span.readings + len(span.unreadable):
            return sys.maxsize  # a repeat, or records that the broker has since lost
        # A stalled worker may wake with one outdated report. Two in a row are the truth.
        short = span.caught_up and span.end < seen
        if (short and partition.short) or (span.start < seen and span.epoch > partition.epoch >= 0):
            log.warning(
                "partition %d: Kafka has lost its records from offset %d on, and uses the offsets "
                "again; those that had been read are kept", span.partition, span.start,
            )  # fmt: skip
            seen = span.start
        elif span.start > seen:
            self.skipped += span.start - seen
            log.warning(
                "partition %d: offsets %d to %d were gone before they were read; keep the topics "
                "for longer than an outage lasts", span.partition, seen, span.start - 1,
            )  # fmt: skip
        partition.short = short and span.end < seen
        if span.end >= seen:
            partition.next_offset, partition.reported = span.end, self.now
            partition.epoch = max(partition.epoch, span.epoch)
            partition.caught_up = self.now if span.caught_up else partition.caught_up
            arrived = span.arrived_ms / 1000
            partition.read_until = max(partition.read_until, partition.caught_up, arrived)
        return seen

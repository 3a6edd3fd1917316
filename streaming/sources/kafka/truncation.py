"""Finding a worker's place again once the broker has lost its last records, as in a power cut.

The broker then gives their offsets to new records, under a later leader epoch. kafka-python should
notice, but forgets its epoch whenever a fetch comes back empty.
"""

from typing import Any

from kafka import KafkaConsumer, TopicPartition

from .clients import earliest_offset, end_offsets

GROWTH = 16  # of the step back


class Place:
    """How far a worker has passed one partition on."""

    def __init__(self, client: KafkaConsumer, tp: TopicPartition, offset: int, epoch: int) -> None:
        self.offset, self.epoch = offset, epoch
        self._client, self._tp = client, tp
        self._step, self._new_epoch = 0, epoch  # while it searches

    def follows(self, first: Any) -> bool:
        """Whether a poll that begins with this record leaves out no new one. If not, it seeks."""
        client, tp = self._client, self._tp
        if first.leader_epoch > self.epoch >= 0 and first.offset > (
            earliest := earliest_offset(client, tp)
        ):
            # Go back until a record of the old leader shows where the new one began.
            self._step, self._new_epoch = GROWTH * self._step or 1, first.leader_epoch
            client.seek(tp, max(earliest, first.offset - self._step))
            return False
        if not self._step and first.offset < self.offset - 1:
            # The client has found our offset beyond the end, and would read everything again.
            self.offset = min(self.offset, end_offsets(client, [tp])[tp])
            if first.leader_epoch <= self.epoch and first.offset < self.offset - 1:
                client.seek(tp, self.offset - 1)
                return False
        self._step, self.epoch = 0, max(self.epoch, self._new_epoch)
        return True

"""The service's side of Kafka: follow the log of batches, and publish what has been committed."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from ....models.timeline import LATEST
from ...binning.columns import Refusal
from ...errors import InputError, StateError
from ...limits import Outcomes, Rejection
from ...pipeline import Pipeline
from ...store.readings import DeadLetter
from ..live import LiveSource
from ..source import Delivery
from .batch import LOG_APPEND_TIME, READABLE_KEYS, rejection, unpack
from .clients import Connection, Producer, consumer, end_offsets, ensure_topics, first_offset_from
from .config import Cluster
from .lease import LEASE_KEY, LEASE_MS, Claim, Lease
from .offsets import Lag, Offsets
from .outbox import Outbox

POLL_MS = 100
POLL_BATCHES = 10  # about a tenth of a second's work
MEASURE_S = 2  # how often the lag is measured and the lease renewed

log = logging.getLogger(__name__)


@dataclass
class Position:
    """In the log of batches."""

    topic_id: str = ""
    offset: int = 0
    stamp_ms: int = 0
    """Of the last record that was read."""


class _Clients(NamedTuple):
    batches: KafkaConsumer
    producer: Producer


class KafkaSource(LiveSource):
    """Every wait is timed by the stamps in the log, so reading it again gives the same ticks."""

    idle_commit_s = 10

    def __init__(self, pipeline: Pipeline, cluster: Cluster, *, free_measure: bool = False) -> None:
        super().__init__(pipeline, free_measure=free_measure, count_early=False)
        self.connection, self.lag = Connection(cluster), Lag()
        self._cluster, self._log = cluster, TopicPartition(cluster.batches, 0)
        self._outbox = Outbox(self._store, cluster, pipeline.site.timezone)
        self._position = self._store.load(Position) or Position()
        self._offsets = self._store.load(Offsets) or Offsets()
        self._lease = Lease(self._store.folder)
        self._connections = ExitStack()
        self._clients: _Clients | None = None
        self._retry_at = self._measured = 0.0
        self._epoch = -1  # of the last record's leader
        self._heard = time.monotonic()
        self._heard_any = self._publishing_fails = False

    def not_ready(self) -> str | None:
        if rival := self._lease.rival:
            return (
                f"the service of {rival.folder} on {rival.host} is in charge of {self._log.topic}"
            )
        return self.connection.trouble or self._lack_of_workers()

    def poll(self) -> Iterator[Delivery]:
        if time.monotonic() < self._retry_at:
            time.sleep(POLL_MS / 1000)
            return
        try:
            clients = self._clients or self._connect()
            for record in clients.batches.poll(POLL_MS).get(self._log, []):
                if self._lease.held and self._lost_place(record, clients.batches):
                    break
                if record.key == LEASE_KEY and self._lease_changes(record, clients.batches):
                    break
                if self._lease.held:
                    yield from self.take(record)
            if self._clients and time.monotonic() - self._measured >= MEASURE_S:
                self._claim(clients.producer)
                self._measure(clients.batches)
                if not self._publishing_fails:
                    self.connection.up()
        except KafkaError as error:
            self._disconnect(error)

    def take(self, record: Any) -> Iterator[Delivery]:
        """The log's next record."""
        key, topic = record.key or b"", self._log.topic
        if key.startswith(b"batch/") and key not in READABLE_KEYS:
            raise StateError(f"{topic}: a newer worker wrote to it; upgrade the service")
        self._position.offset, self._position.stamp_ms = record.offset + 1, record.timestamp
        if key in (LEASE_KEY, b"service"):  # the second is how format 2 claimed the topics
            return
        try:
            header, batch = unpack(record.value or b"")
        except InputError as error:
            advice = f"so it is skipped; send readings to {self._cluster.readings}"
            log.warning("%s, offset %d: %s, %s", topic, record.offset, error, advice)
            return
        self._heard, self._heard_any, spans = time.monotonic(), True, header.spans
        first = self._offsets.take(header, record.timestamp / 1000)
        if unreadable := sum(at >= first[s.partition] for s in spans for at in s.unreadable):
            reasons = [why for partition, at, why in header.rejections if at >= first[partition]]
            yield Delivery(None, Outcomes(rejected=unreadable), reasons)
        if batch.shapes:
            sizes = [span.readings for span in spans]
            new = batch.offsets >= np.repeat([*first.values()], sizes)
            partitions = np.repeat([*first], sizes)
            self._binner.add(batch, arrival=self._offsets.now, partitions=partitions, new=new)
        if batch.log:
            sizes = [span.events for span in spans]
            new = batch.log.offsets >= np.repeat([*first.values()], sizes)
            self._add_log(batch.log, self._offsets.now, np.repeat([*first], sizes), new)
        yield from self._advance([p.read_until for p in self._offsets.partitions])

    def save(self) -> None:
        super().save()
        self._outbox.save()
        self._store.save(self._position)
        self._store.save(self._offsets)

    def reopen(self) -> None:
        super().reopen()
        self._outbox = Outbox(self._store, self._cluster, self._pipeline.site.timezone)

    def acknowledge(self) -> None:
        if self._clients:
            try:
                if self._lease.held:
                    self._outbox.publish(self._clients.producer)
                self._publishing_fails = False
            except KafkaError as error:
                self._publishing_fails = True
                self._disconnect(error)

    def close(self) -> None:
        self._clients = None
        self._connections.close()

    def _lack_of_workers(self) -> str | None:
        if self._heard_any and not self.lag.unattended:
            return None
        lack = f"not every partition of {self._cluster.readings} has a worker that reads it"
        cause = self.connection.worker and self.connection.worker.trouble
        return f"{lack}: {cause}" if cause else f"{lack}; start one, or see its log"

    def _rejections(self, refusals: Iterator[Refusal]) -> list[Rejection]:
        """Workers post the records that they could not read, and we the others."""
        letters = [
            DeadLetter(r.partition, r.offset, r.reason, r.intersection.encode(), r.text or None)
            for r in refusals
        ]
        self._outbox.add(letters)
        self._urgent |= bool(letters)
        return [*map(rejection, letters)]

    def _connect(self) -> _Clients:
        cluster, enter = self._cluster, self._connections.enter_context
        names = (cluster.readings, cluster.batches, cluster.events, cluster.dead_letters)
        topic_id = ensure_topics(cluster, *names)[cluster.batches].id
        if topic_id != self._position.topic_id:
            self._position = Position(topic_id)
        producer = enter(closing(Producer(cluster, batch_size=262_144)))
        batches = enter(consumer(cluster, fetch_max_wait_ms=POLL_MS, max_poll_records=POLL_BATCHES))
        batches.assign([self._log])
        # Asked about a topic that is new to it, `partitions_for_topic` could wait without end.
        end_offsets(batches, [TopicPartition(cluster.readings, 0)])
        self._lease.connected(now_ms := self._claim(producer))
        if self._lease.held:
            self._resume(batches)
        else:
            batches.seek(self._log, first_offset_from(batches, self._log, now_ms - LEASE_MS))
        self._clients = _Clients(batches, producer)
        return self._clients

    def _resume(self, batches: KafkaConsumer) -> None:
        """A broker that has lost its last records puts later ones where ours were."""
        offset, stamp_ms = self._position.offset, self._position.stamp_ms
        offset = min(
            offset, first_offset_from(batches, self._log, stamp_ms + 1 if stamp_ms else LATEST)
        )
        self._position.offset = offset
        batches.seek(self._log, offset)

    def _lost_place(self, record: Any, batches: KafkaConsumer) -> bool:
        """Under a new leader, or back at the log's start, find our place again by time."""
        known, self._epoch = self._epoch, record.leader_epoch
        if lost := (0 <= known < self._epoch) or record.offset < self._position.offset:
            self._resume(batches)
        return bool(lost)

    def _claim(self, producer: Producer) -> int:
        """Returns the broker's time."""
        claim = self._lease.claim.model_dump_json().encode()
        sent = producer.send(self._log.topic, claim, key=LEASE_KEY, partition=0)
        producer.confirm()
        return int(sent.value.timestamp)

    def _lease_changes(self, record: Any, batches: KafkaConsumer) -> bool:
        if record.timestamp_type != LOG_APPEND_TIME and not self._lease.held:
            raise StateError(
                f"{self._log.topic}: its records carry the workers' own clocks, and a wrong one "
                "would stop time; set message.timestamp.type=LogAppendTime on this topic"
            )
        held, rival = self._lease.held, self._lease.rival
        self._lease.hear(Claim.model_validate_json(record.value), record.timestamp)
        if self._lease.rival and not rival:
            log.warning("%s; waiting until it stops", self.not_ready())
        elif rival and not self._lease.rival:
            log.info("the other service has stopped, so this one takes over")
        if self._lease.held and not held:
            self._resume(batches)
            self._measured = 0  # so that the claim goes out at once
        elif held and not self._lease.held:
            self.close()  # we may be far behind, and must wait at the log's end
        return held != self._lease.held

    def _disconnect(self, error: KafkaError) -> None:
        self._retry_at = time.monotonic() + self.connection.down(error)
        self._measured = time.monotonic()
        self.close()

    def _measure(self, client: KafkaConsumer) -> None:
        topic = self._cluster.readings
        numbers = client.partitions_for_topic(topic) or {0}  # asking for it fails, as it should
        ends = end_offsets(client, (TopicPartition(topic, number) for number in numbers))
        self._measured = time.monotonic()
        by_number = {tp.partition: end for tp, end in ends.items()}
        self.lag = self._offsets.lag(by_number, unheard_s=self._measured - self._heard)

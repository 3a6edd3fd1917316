"""The service's side of Kafka: follow the log of batches, feed the engine, publish its events."""

import logging
import secrets
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from ..errors import InputError, StateError
from ..outcomes import Outcomes
from ..pipeline import Pipeline
from ..ticks import Ticks
from .batches import BATCH_KEY, LOG_APPEND_TIME, Batch
from .clients import Producer, consumer, end_offsets, ensure_topics
from .cluster import Cluster
from .lag import Lag
from .letters import Letter
from .link import Link
from .merge import Merge
from .opening import Opening
from .outbox import Outbox

POSITION = "kafka_position"
CLAIM_KEY = b"service"
POLL_MS = 100
POLL_BATCHES = 20  # about a tenth of a second's work
COMMIT_S = 10  # at the latest. A closed tick is committed at once
MEASURE_S = 2  # how often the lag is measured, which also shows that the broker answers

log = logging.getLogger(__name__)


@dataclass
class Position:
    topic_id: str = ""
    offset: int = 0


class Host(Protocol):
    """A pipeline, with whatever watches it."""

    pipeline: Pipeline

    def feed(self, ticks: Ticks | None, outcomes: Outcomes) -> None: ...

    def commit(self) -> None: ...


class _Clients(NamedTuple):
    batches: KafkaConsumer
    producer: Producer


class Follower:
    """Call `step` in a loop, from the thread that owns the pipeline.

    Only `commit` writes, so an operator's edit never waits for a batch or for the broker.
    """

    def __init__(self, cluster: Cluster, host: Host) -> None:
        pipeline = host.pipeline
        self.link = Link(cluster)
        self.lag = Lag()
        self._cluster, self._pipeline, self._host = cluster, pipeline, host
        self._log = TopicPartition(cluster.batches, 0)
        self._outbox = Outbox(pipeline.store, cluster, pipeline.site.timezone)
        self._position = pipeline.store.load(POSITION, Position) or Position()
        self._merge = self._start_merge() if pipeline.site.tick_s else None
        self._opening: Opening | None = None
        self._letters: list[Letter] = []
        self._connections = ExitStack()
        self._clients: _Clients | None = None
        self._claim = secrets.token_hex(8).encode()
        self._claim_sent = self._in_charge = False
        self._retry_at = self._measured = self._committed = 0.0
        self._heard = time.monotonic()

    def step(self) -> None:
        """Wait briefly for batches, and commit what they bring."""
        if time.monotonic() < self._retry_at:
            time.sleep(POLL_MS / 1000)
            return
        changed = False
        try:
            clients = self._clients or self._connect()
            for record in clients.batches.poll(POLL_MS).get(self._log, []):
                if self._merge:
                    changed |= self._take(self._merge, record)
                elif self._found_tick(record):
                    clients.batches.seek(self._log, self._position.offset)
                    break
            if changed or time.monotonic() - self._committed >= COMMIT_S:
                self.commit()
            if time.monotonic() - self._measured >= MEASURE_S:
                self._measure(clients.batches)
                self.link.up()
        except KafkaError as error:
            self._disconnect(error)

    def commit(self) -> None:
        """Store the merge, the position and the engine together. Then publish what is new."""
        if self._merge:
            self._merge.save()
        self._outbox.keep(self._letters)
        self._letters = []
        self._pipeline.store.save(POSITION, self._position)
        self._host.commit()
        self._committed = time.monotonic()
        if self._clients:
            try:
                self._outbox.publish(self._clients.producer)
            except KafkaError as error:
                self._disconnect(error)

    def close(self) -> None:
        self._clients = None
        self._connections.close()

    def _connect(self) -> _Clients:
        cluster, enter = self._cluster, self._connections.enter_context
        names = (cluster.readings, cluster.batches, cluster.events, cluster.dead_letters)
        topic_id = ensure_topics(cluster, *names)[cluster.batches].id
        if topic_id != self._position.topic_id:
            self._position = Position(topic_id)
        producer = enter(closing(Producer(cluster, batch_size=262_144)))
        if not self._claim_sent:
            producer.send(cluster.batches, self._claim, key=CLAIM_KEY, partition=0)
            producer.confirm()
            self._claim_sent = True
        batches = enter(consumer(cluster, fetch_max_wait_ms=POLL_MS, max_poll_records=POLL_BATCHES))
        batches.assign([self._log])
        # Asked about a topic that is new to it, `partitions_for_topic` could wait without end.
        end_offsets(batches, [TopicPartition(cluster.readings, 0)])
        batches.seek(self._log, self._position.offset)
        self._opening = None
        self._clients = _Clients(batches, producer)
        self._committed = 0  # so that the outbox is emptied at once
        return self._clients

    def _disconnect(self, error: KafkaError) -> None:
        self._retry_at = time.monotonic() + self.link.down(error)
        self._measured = time.monotonic()
        self.close()

    def _start_merge(self) -> Merge:
        pipeline = self._pipeline
        merge = Merge(pipeline.store.sql, pipeline.site, pipeline.tick_s)
        if pipeline.tick is not None:
            merge.start_after(pipeline.tick)
        return merge

    def _found_tick(self, record: Any) -> bool:
        site = self._pipeline.site
        self._opening = self._opening or Opening(site)
        batch = self._read(record)
        if not (tick_s := batch and self._opening.add(batch, appended=record.timestamp / 1000)):
            return False
        log.info("the readings come every %d s, so that is the tick", tick_s)
        self._pipeline.settle(replace(site, tick_s=tick_s))
        self._merge, self._opening, self._in_charge = self._start_merge(), None, False
        return True

    def _take(self, merge: Merge, record: Any) -> bool:
        changed = False
        if batch := self._read(record):
            for merged in merge.add(batch, appended=record.timestamp / 1000):
                self._host.feed(merged.ticks, merged.outcomes)
                self._pipeline.reject(merged.rejections)
                self._letters += merged.letters
                changed = True
        self._position.offset = record.offset + 1
        return changed or merge.full

    def _read(self, record: Any) -> Batch | None:
        topic = self._cluster.batches
        if record.key == CLAIM_KEY:
            if self._in_charge and record.value != self._claim:
                raise StateError(
                    f"another service has taken over {topic}, so this one stops; "
                    "give each service a --topic-prefix of its own"
                )
            self._in_charge = record.value == self._claim
            if self._in_charge and record.timestamp_type != LOG_APPEND_TIME:
                raise StateError(
                    f"{topic}: its records carry the workers' own clocks, and a wrong one would "
                    "stop time; set message.timestamp.type=LogAppendTime on this topic"
                )
            return None
        if record.key != BATCH_KEY and (record.key or b"").startswith(b"batch/"):
            raise StateError(f"{topic}: a newer worker wrote to it; upgrade the service")
        self._heard = time.monotonic()
        try:
            return Batch.unpack(record.value or b"")
        except InputError as error:
            log.warning(
                "%s, offset %d: %s, so it is skipped; send readings to %s",
                *(topic, record.offset, error, self._cluster.readings),
            )
            return None

    def _measure(self, client: KafkaConsumer) -> None:
        topic = self._cluster.readings
        numbers = client.partitions_for_topic(topic) or {0}  # asking for it fails, as it should
        ends = end_offsets(client, (TopicPartition(topic, number) for number in numbers))
        self._measured = time.monotonic()
        by_number = {tp.partition: end for tp, end in ends.items()}
        self.lag = Lag.of(self._merge, by_number, unheard_s=self._measured - self._heard)

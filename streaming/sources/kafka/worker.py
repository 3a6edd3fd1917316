"""A member of the consumer group that turns readings into batches.

A worker keeps nothing, and commits an offset only once its batch is acknowledged. So whatever
happens to it, the worst result is a batch that comes twice, which the service knows by its offsets.
"""

import gc
import math
import threading
import time
from contextlib import closing, suppress
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import IllegalStateError, KafkaError
from kafka.structs import MemberState, OffsetAndMetadata

from .batch import BATCH_KEY, OffsetRange, Packer, letter_record
from .clients import (
    ANSWER_S,
    Connection,
    Producer,
    Topic,
    consumer,
    earliest_offset,
    end_offsets,
    ensure_topics,
)
from .config import Cluster

GROWTH = 16  # of the step back


class Place:
    """How far a worker has passed one partition on.

    When a broker loses its last records, it gives their offsets to new records, under a later
    leader epoch. kafka-python should notice, but forgets its epoch whenever a fetch comes back
    empty.
    """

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


LINGER_MS = 150  # the broker gathers readings this long, so that batches are few and large
FETCH_BYTES = 400_000  # or until it has this much
POLL_RECORDS = 8000
YOUNG_OBJECTS = 50_000  # over one poll's worth; at Python's 700 a tenth of the time is collecting
JOIN_MS = 2000  # kafka-python drops a join that ends between two polls, so one poll must span it
REPORT_S = 1  # how often a worker says where its partitions stand, and commits
TOPIC_CHECK_S = 30


class Worker:
    def __init__(self, cluster: Cluster, *, beside: Connection | None = None) -> None:
        self.connection = Connection(cluster, beside=beside)
        self._cluster = cluster

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, then finish the batch in hand and leave the group."""
        gc.set_threshold(YOUNG_OBJECTS)
        while not stop.is_set():
            try:
                self._connected(stop)
            except KafkaError as error:
                stop.wait(self.connection.down(error))

    def _connected(self, stop: threading.Event) -> None:
        cluster = self._cluster
        names = (cluster.readings, cluster.batches, cluster.dead_letters)
        topic = ensure_topics(cluster, *names)[cluster.readings]
        with (
            closing(Producer(cluster)) as producer,
            consumer(
                cluster,
                group_id=cluster.group,
                session_timeout_ms=cluster.session_timeout_ms,
                heartbeat_interval_ms=min(1000, cluster.session_timeout_ms // 3),
                fetch_min_bytes=FETCH_BYTES,
                fetch_max_wait_ms=LINGER_MS,
                max_poll_records=POLL_RECORDS,
                # A session tells a quiet partition's end only once, and a rebalance may drop that.
                enable_incremental_fetch_sessions=False,
            ) as readings,
        ):
            readings.subscribe([cluster.readings])
            session = _Session(cluster, topic, readings, producer)
            while not stop.is_set() and session.same_topic():
                if session.step():
                    self.connection.up()
            session.commit(wait=True)


class _Session:
    """A worker's time on one set of connections. Any error ends it, so no reading is skipped."""

    def __init__(
        self, cluster: Cluster, topic: Topic, readings: KafkaConsumer, producer: Producer
    ) -> None:
        self._cluster = cluster
        self._topic = topic
        self._readings = readings
        self._producer = producer
        self._places: dict[TopicPartition, Place] = {}
        self._uncommitted: dict[TopicPartition, OffsetAndMetadata] = {}
        self._latest_ends: dict[TopicPartition, int] = {}
        self._reported = self._checked = self._member = time.monotonic()

    def step(self) -> bool:
        """Pass on what has come. Returns whether the broker is known to answer."""
        if self._readings.group_metadata().state != MemberState.STABLE:
            self._latest_ends = {}
            self._pass_on(self._readings.poll(JOIN_MS), everywhere=False)
            if time.monotonic() - self._member > ANSWER_S:
                # A slow join, or no broker? This raises in the second case.
                end_offsets(self._readings, [TopicPartition(self._cluster.readings, 0)])
                self._member = time.monotonic()
            return False
        if reporting := time.monotonic() - self._reported >= REPORT_S:
            # Asked afresh: a position alone looks caught up while a partition is out of reach.
            self._latest_ends = end_offsets(self._readings, self._readings.assignment())
            self._reported = self._member = time.monotonic()
        self._pass_on(self._readings.poll(0 if reporting else 2 * LINGER_MS), everywhere=reporting)
        if reporting:
            self.commit(wait=False)
        return reporting

    def same_topic(self) -> bool:
        if time.monotonic() - self._checked < TOPIC_CHECK_S:
            return True
        self._checked = time.monotonic()
        name = self._cluster.readings
        if (topic := ensure_topics(self._cluster, name)[name]).id == self._topic.id:
            return topic == self._topic  # a group may miss added partitions until it is joined anew
        # It was deleted and made again, so what we have read of it went by the old one's offsets.
        self._uncommitted = dict.fromkeys(self._readings.assignment(), OffsetAndMetadata(0, "", -1))
        return False

    def commit(self, *, wait: bool) -> None:
        offsets, self._uncommitted = self._uncommitted, {}
        with suppress(KafkaError):  # then the partitions' next owner repeats a second's work
            if offsets and wait:
                self._readings.commit(offsets, timeout_ms=2000)
            elif offsets:
                self._readings.commit_async(offsets)

    def _pass_on(self, polled: dict[TopicPartition, list[Any]], *, everywhere: bool) -> None:
        """Send the records, and with `everywhere` also the positions of the quiet partitions."""
        packer, ends = self._packer(), self._latest_ends
        for tp in polled.keys() | (ends.keys() if everywhere else ()):
            records, place = polled.get(tp, []), self._place(tp)
            end = self._position(tp) if not records else records[-1].offset + 1
            if end is None or (records and not place.follows(records[0])):
                continue
            start = self._start(tp, place.offset, first=records[0].offset if records else end)
            caught_up = tp in ends and end >= max(ends[tp], self._written(tp))
            found = end >= place.offset and self._written(tp) < math.inf
            if not (records or caught_up or found):  # it is finding its place, or may not read
                continue
            epoch = max(place.epoch, records[-1].leader_epoch) if records else place.epoch
            while True:
                span = OffsetRange(tp.partition, start, end, caught_up=caught_up)
                records = records[packer.add(span, records, now=time.time()) :]
                if packer.full:
                    self._send(packer)
                    packer = self._packer()
                if not records:
                    break
                start = records[0].offset
            if (place.offset, place.epoch) != (end, epoch):
                place.offset, place.epoch = end, epoch
                self._uncommitted[tp] = OffsetAndMetadata(end, "", epoch)
        if packer.header.spans:
            self._send(packer)
        self._producer.confirm()

    def _place(self, tp: TopicPartition) -> Place:
        if tp not in self._places:
            known = self._readings.committed(tp, metadata=True, timeout_ms=1000 * ANSWER_S)
            offset, epoch = (known.offset, known.leader_epoch) if known else (0, -1)
            self._places[tp] = Place(self._readings, tp, offset, epoch)
        return self._places[tp]

    def _start(self, tp: TopicPartition, start: int, *, first: int) -> int:
        """Where a span starts. It covers what transactions left out, and not what has expired."""
        if start < first:
            start = max(start, earliest_offset(self._readings, tp))
        return min(start, first)

    def _written(self, tp: TopicPartition) -> float:
        """The partition's real end. The one that we may read to stops at an open transaction."""
        try:
            highwater: int | None = self._readings.highwater(tp)
        except (IllegalStateError, KeyError, ValueError):  # just taken away
            highwater = None
        return math.inf if highwater is None else highwater

    def _position(self, tp: TopicPartition) -> int | None:
        try:
            position: int | None = self._readings.position(tp, timeout_ms=LINGER_MS)
        except (IllegalStateError, KeyError):  # just taken away
            return None
        return position

    def _packer(self) -> Packer:
        partitions = len(self._readings.partitions_for_topic(self._cluster.readings))
        return Packer(topic_id=self._topic.id, partitions=max(partitions, self._topic.partitions))

    def _send(self, packer: Packer) -> None:
        """The broker stores it while the next is filled."""
        packed = packer.pack()
        self._producer.confirm()  # the one before, or its failure could leave a hole
        for letter in packer.letters:
            self._producer.send(self._cluster.dead_letters, **letter_record(letter))
        self._producer.send(self._cluster.batches, packed, key=BATCH_KEY, partition=0)

"""Connections to Kafka, its topics, and waiting for it while it is away."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import (
    AuthorizationError,
    InvalidReplicationFactorError,
    KafkaError,
    KafkaTimeoutError,
    RequestTimedOutError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from kafka.net.compat import KafkaNetClient

from .config import Cluster

PARTITIONS = 12  # of a new readings topic: shared evenly by 1, 2, 3, 4, 6 or 12 workers
REPLICAS = 3  # if there are as many brokers: with Kafka's default of 1, one disk loses readings
CONNECT_MS = 3000
ANSWER_S = 8  # a broker that takes longer counts as away; short enough for a prompt SIGTERM


@dataclass(frozen=True)
class Topic:
    id: str
    """Changes when the topic is deleted and made again, and its offsets start over."""
    partitions: int


def ensure_topics(cluster: Cluster, *names: str) -> dict[str, Topic]:
    """Describe some of the cluster's topics, and create those that are missing."""
    with closing(_connect(KafkaAdminClient, cluster, request_timeout_ms=1000 * ANSWER_S)) as admin:
        for topic in admin.describe_topics(list(names)):
            if topic["error_code"] == UnknownTopicOrPartitionError.errno:
                partitions = PARTITIONS if topic["name"] == cluster.readings else 1
                with suppress(TopicAlreadyExistsError):  # another command was quicker
                    _create(admin, topic["name"], partitions)
                admin.wait_for_topics([topic["name"]])
        topics = {}
        for topic in admin.describe_topics(list(names)):
            if topic["error_code"]:
                raise for_code(topic["error_code"])(topic["name"])
            topics[topic["name"]] = Topic(str(topic["topic_id"]), len(topic["partitions"]))
        return topics


def _create(admin: KafkaAdminClient, name: str, partitions: int) -> None:
    """With as many replicas as the cluster allows, which counts its brokers that are down too."""
    for replicas in range(REPLICAS, 0, -1):
        configs = {
            "message.timestamp.type": "LogAppendTime",  # so that all waits are timed by one clock
            "cleanup.policy": "delete",  # a cluster that compacts would keep one record of each key
            "min.insync.replicas": str(2 if replicas == REPLICAS else 1),
        }
        layout = {"num_partitions": partitions, "replication_factor": replicas, "configs": configs}
        try:
            admin.create_topics({name: layout})
        except InvalidReplicationFactorError:
            if replicas == 1:
                raise
        else:
            return


@contextmanager
def consumer(cluster: Cluster, **options: Any) -> Iterator[KafkaConsumer]:
    client = _connect(
        KafkaConsumer,
        cluster,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        allow_auto_create_topics=False,
        metrics_enabled=False,
        metadata_max_age_ms=10_000,  # notices added partitions before their readings are late
        **options,
    )
    try:
        yield client
    finally:
        with suppress(KafkaError):
            client.close(autocommit=False, timeout_ms=1000)


def end_offsets(
    client: KafkaConsumer, partitions: Iterable[TopicPartition]
) -> dict[TopicPartition, int]:
    with _known_partitions():
        return dict(client.end_offsets(list(partitions), 1000 * ANSWER_S))


def earliest_offset(client: KafkaConsumer, partition: TopicPartition) -> int:
    with _known_partitions():
        return int(client.beginning_offsets([partition], 1000 * ANSWER_S)[partition])


def first_offset_from(client: KafkaConsumer, partition: TopicPartition, stamp_ms: int) -> int:
    """Of the first record that is stamped no earlier, or else the partition's end."""
    end = end_offsets(client, [partition])[partition]  # first, so that no record comes between
    with _known_partitions():
        found = client.offsets_for_times({partition: stamp_ms}, 1000 * ANSWER_S)[partition]
    return int(found.offset) if found else end


@contextmanager
def _known_partitions() -> Iterator[None]:
    try:
        yield
    except KeyError as error:  # how kafka-python says that one is gone
        raise UnknownTopicOrPartitionError(str(error)) from None


class Producer:
    """Sends in order and without repeats. A record is safe once `confirm` has returned."""

    def __init__(self, cluster: Cluster, *, patience_s: float = ANSWER_S, **options: Any) -> None:
        self._client = _connect(
            KafkaProducer,
            cluster,
            allow_auto_create_topics=False,
            metrics_enabled=False,
            max_block_ms=1000 * patience_s,
            **options,
        )
        self._patience_s = patience_s
        self._unconfirmed: list[Any] = []

    def send(self, topic: str, value: bytes | None, **fields: Any) -> Any:
        """Returns the future of the broker's answer."""
        self._unconfirmed.append(sent := self._client.send(topic, value, **fields))
        return sent

    def confirm(self) -> None:
        """Wait for the broker to acknowledge all that was sent. Raises KafkaError otherwise."""
        if self._unconfirmed:
            self._client.flush(self._patience_s)
            for future in self._unconfirmed:
                if not future.succeeded():
                    future.get(self._patience_s)
            self._unconfirmed.clear()

    def close(self) -> None:
        """Drops what is unconfirmed."""
        try:
            self._client.close(timeout=0)
        except KafkaError:  # it gave up on flushing, and left its thread retrying
            self._client._sender.force_close()
            self._client._closed = True


def _connect(kind: Any, cluster: Cluster, **options: Any) -> Any:
    """A client that fails to start leaves a thread and four files open, unless we close them."""
    networks = []

    def network(**config: Any) -> KafkaNetClient:
        networks.append(KafkaNetClient(**config))
        return networks[-1]

    try:
        return kind(
            bootstrap_servers=cluster.servers.split(","),
            client_id="modewatch",
            bootstrap_timeout_ms=CONNECT_MS,
            reconnect_backoff_max_ms=2000,
            kafka_client=network,
            **cluster.security,
            **options,
        )
    except KafkaError:
        for opened in networks:
            opened.close()
        raise


BACKOFF_S = (0.5, 1, 2, 4, 8)

log = logging.getLogger(__name__)


class Connection:
    """Whether Kafka answers, with one log line for each outage and one for its end."""

    def __init__(self, cluster: Cluster, *, beside: "Connection | None" = None) -> None:
        """`beside` is another connection of this process, whose lines need no repeating."""
        self.trouble: str | None = f"connecting to Kafka at {cluster.servers}"
        """Why Kafka cannot be used now, or None if it can."""
        self._servers = cluster.servers
        self._beside = beside
        self._told = False
        self._failures = 0
        self.worker: Connection | None = None
        """That of the worker in this process."""
        if beside:
            beside.worker = self

    def up(self) -> None:
        if self.trouble and (self._told or not self._beside):
            log.info("connected to Kafka at %s", self._servers)
        self.trouble, self._failures, self._told, _CAUSE.latest = None, 0, False, None

    def down(self, error: KafkaError) -> float:
        """Returns the seconds to wait before trying again."""
        self.trouble = explain(self._servers, error)
        if not self._told and not (self._beside and (self._beside.trouble or self._failures < 2)):
            log.warning("%s; waiting for it", self.trouble)
            self._told = (self._beside or self)._told = True
        self._failures += 1
        return BACKOFF_S[min(self._failures, len(BACKOFF_S)) - 1]


def explain(servers: str, error: KafkaError) -> str:
    if isinstance(error, AuthorizationError):
        return f"Kafka at {servers} denies this user a right that it needs ({error})"
    return f"Kafka at {servers} is not available ({_CAUSE.latest or error})"


class _Cause(logging.Handler):
    """kafka-python raises a bare timeout, and only logs that a password or certificate failed."""

    latest: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            cause = str(record.args[1])
            if "socket disconnected" in cause:
                cause = "it hangs up, as for a wrong password or security.protocol"
            cut_short = isinstance(record.args[1], KafkaTimeoutError | RequestTimedOutError)
            if not (self.latest and cut_short):  # as the last attempt often is
                self.latest = cause


_CAUSE = _Cause(logging.WARNING)
logging.getLogger("kafka").addHandler(_CAUSE)
logging.getLogger("kafka").propagate = False  # it logs every attempt to reconnect

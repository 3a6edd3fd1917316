import json
import re
import socket
import threading
from contextlib import closing, contextmanager, suppress
from itertools import pairwise

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, UserScramCredentialUpsertion
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaError

from modewatch.streaming.errors import InputError
from modewatch.streaming.sources.kafka import clients
from modewatch.streaming.sources.kafka.batch import unpack
from modewatch.streaming.sources.kafka.clients import Producer, ensure_topics
from modewatch.streaming.sources.kafka.config import Cluster
from modewatch.streaming.sources.kafka.worker import Worker
from modewatch.streaming.sources.senders import sending
from tests.services.running import until
from tests.streaming.sources.kafka.rig import records

PASSWORD = "correct horse=battery"


def good(name):
    reading = {"time": "2026-03-02T07:00:10Z", "intersection": name, "queues": {"north": 42.5}}
    return json.dumps(reading).encode()


@contextmanager
def working(cluster, stop=None):
    worker, stop = Worker(cluster), stop or threading.Event()
    thread = threading.Thread(target=worker.run, args=(stop,))
    thread.start()
    try:
        yield worker
    finally:
        stop.set()
        thread.join()


def packed(cluster):
    """The intersection of each reading that has been passed on."""
    batches = [unpack(record.value) for record in records(cluster, cluster.batches)]
    return [json.loads(shape)[0] for _, batch in batches for shape in batch.shapes]


def spans(cluster, partition):
    batches = [unpack(record.value) for record in records(cluster, cluster.batches)]
    return [s for header, _ in batches for s in header.spans if s.partition == partition]


def send(cluster, *names):
    with closing(Producer(cluster)) as producer:
        for name in names:
            producer.send(cluster.readings, good(name), partition=0)
        producer.confirm()


def test_bad_records_go_to_dead_letters_with_the_reason_and_the_offset_advances(cluster):
    ensure_topics(cluster, cluster.readings)
    values = [good("A"), b'{"q":', None, b"\xff" * 900_000, b"\xef\xbb\xbf" + good("B")]
    with closing(Producer(cluster)) as producer:
        for value in values:
            producer.send(cluster.readings, value, key=b"A", partition=3)
        producer.confirm()
    with working(cluster):
        until(lambda: packed(cluster) == ["A", "B"])
    letters = records(cluster, cluster.dead_letters)
    assert [letter.value for letter in letters] == [b'{"q":', None, b"\xff" * 131_072]
    headers = [dict(letter.headers) for letter in letters]
    assert [(h["partition"], h["offset"]) for h in headers] == [
        (b"3", b"%d" % n) for n in (1, 2, 3)
    ]
    for header, cause in zip(headers, (b"Invalid JSON", b"no value", b"900000"), strict=True):
        assert cause in header["reason"]
    with closing(KafkaAdminClient(bootstrap_servers=cluster.servers)) as admin:
        committed = admin.list_group_offsets(cluster.group)[cluster.group]
    assert committed[cluster.readings, 3].offset == 5


def test_every_codec_is_read_and_an_aborted_transaction_is_not(cluster):
    ensure_topics(cluster, cluster.readings)
    codecs = ["gzip", "lz4", "snappy", "zstd"]
    for codec in codecs:
        with closing(Producer(cluster, compression_type=codec)) as producer:
            producer.send(cluster.readings, good(codec) + b" " * 500, partition=0)
            producer.confirm()
    producer = KafkaProducer(bootstrap_servers=cluster.servers, transactional_id=cluster.prefix)
    with closing(producer):
        producer.init_transactions()
        for name in ("aborted", "committed"):
            producer.begin_transaction()
            producer.send(cluster.readings, good(name), partition=0).get(30)
            producer.abort_transaction() if name == "aborted" else producer.commit_transaction()

    with working(cluster):
        until(lambda: any(span.caught_up and span.end == 8 for span in spans(cluster, 0)))
    assert packed(cluster) == [*codecs, "committed"]


def test_a_backlog_does_not_count_as_caught_up(cluster):
    ensure_topics(cluster, cluster.readings)
    send(cluster, *"x" * 10_000)  # more than one poll brings
    with working(cluster):
        until(lambda: any(span.caught_up for span in spans(cluster, 0)))
    assert {span.end for span in spans(cluster, 0) if span.caught_up} == {10_000}


def test_a_quiet_partition_is_reported_though_a_rebalance_cost_its_first_answer(
    cluster, monkeypatch
):
    parse, answered = Fetcher._parse_fetched_data, set()

    def all_but_the_first(fetcher, fetch):  # as the client does while the group is changing
        if fetch.topic_partition in answered:
            return parse(fetcher, fetch)
        return answered.add(fetch.topic_partition)

    monkeypatch.setattr(Fetcher, "_parse_fetched_data", all_but_the_first)
    with working(cluster):
        until(lambda: all(spans(cluster, n) for n in range(clients.PARTITIONS)), timeout_s=60)


def test_no_offset_is_committed_unless_its_batch_is_stored(cluster, caplog):
    def committed():
        with suppress(KafkaError):  # a new broker has no coordinator yet
            return admin.list_group_offsets(cluster.group)[cluster.group]

    ensure_topics(cluster, cluster.readings)
    send(cluster, "A")
    with closing(KafkaAdminClient(bootstrap_servers=cluster.servers)) as admin:
        refusing = {"num_partitions": 1, "configs": {"max.message.bytes": "10"}}
        admin.create_topics({cluster.batches: refusing}, wait_for_metadata=True)
        with working(cluster):
            until(lambda: "MessageSizeTooLarge" in caplog.text or committed())
        assert not committed()


def test_an_aborted_transaction_between_two_workers_leaves_no_hole(cluster):
    ensure_topics(cluster, cluster.readings)
    send(cluster, "A")
    with working(cluster):
        until(lambda: packed(cluster) == ["A"])
    producer = KafkaProducer(bootstrap_servers=cluster.servers, transactional_id=cluster.prefix)
    with closing(producer):
        producer.init_transactions()
        producer.begin_transaction()
        for _ in range(5):
            producer.send(cluster.readings, good("aborted"), partition=0).get(30)
        producer.abort_transaction()
    send(cluster, "B")
    with working(cluster):
        until(lambda: packed(cluster)[-1] == "B")
    assert all(one.end >= other.start for one, other in pairwise(spans(cluster, 0)))


def test_readings_that_expire_under_a_stalled_worker_leave_a_hole(cluster):
    class Stalling(threading.Event):
        def is_set(self):
            with gate:
                return super().is_set()

    gate = threading.Lock()
    ensure_topics(cluster, cluster.readings)
    send(cluster, "A")
    with working(cluster, Stalling()):
        until(lambda: packed(cluster) == ["A"])
        with gate, closing(KafkaAdminClient(bootstrap_servers=cluster.servers)) as admin:
            for _ in range(2):  # more than the fetch that is under way can bring
                send(cluster, *"x" * 12_000)
            send(cluster, "B")
            admin.delete_records({TopicPartition(cluster.readings, 0): 24_001})
        until(lambda: packed(cluster)[-1] == "B")
    holes = [max(0, other.start - one.end) for one, other in pairwise(spans(cluster, 0))]
    assert sum(holes) == 24_002 - len(packed(cluster)) > 0


def test_new_topics_keep_every_record(cluster):
    ensure_topics(cluster, cluster.batches)
    with closing(KafkaAdminClient(bootstrap_servers=cluster.servers)) as admin:
        described = admin.describe_configs([ConfigResource("TOPIC", cluster.batches)])
    assert described["topic"][cluster.batches]["cleanup.policy"]["value"] == "delete"


@pytest.fixture
def secure(broker, cluster, tmp_path):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        user = UserScramCredentialUpsertion("centre", "SCRAM-SHA-512", PASSWORD, 4096)
        admin.alter_user_scram_credentials([user])

    def configured(*, host="localhost", password=PASSWORD, trusted=True):
        trust = f"ssl.truststore.type=PEM\nssl.truststore.location={broker.certificate}\n"
        (tmp_path / "client.properties").write_text(
            "# as for kafka-console-consumer.sh\r\n"
            "security.protocol = SASL_SSL\r\n"
            "sasl.mechanism=SCRAM-SHA-512\r\n"
            "sasl.jaas.config="
            "org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n"
            f'  username="centre" \\\r\n  password="{password}";\r\n' + (trust if trusted else "")
        )
        servers = f"{host}:{broker.secure_port}"
        return Cluster.configured(
            servers, prefix=cluster.prefix, config=tmp_path / "client.properties"
        )

    return configured


def test_scram_over_tls_carries_readings(secure, monkeypatch):
    monkeypatch.setenv("MODEWATCH_KAFKA_SASL_PASSWORD", PASSWORD)
    cluster = secure(password="the variable wins")
    with sending(cluster) as sender:
        sender.send([(b"A", good("A"))])
    with working(cluster):
        until(lambda: packed(cluster) == ["A"])
    assert PASSWORD not in repr(cluster)


@pytest.mark.parametrize("way", ["password", "certificate"])
def test_a_plain_password_and_a_client_certificate_sign_in(broker, cluster, way, monkeypatch):
    port, properties = {
        "password": (
            broker.secure_port,
            {
                "SECURITY_PROTOCOL": "SASL_SSL",
                "SASL_MECHANISM": "PLAIN",
                "SASL_USERNAME": "centre",
                "SASL_PASSWORD": "plain secret",
            },
        ),
        "certificate": (
            broker.mutual_port,
            {
                "SECURITY_PROTOCOL": "SSL",
                "SSL_CERTIFICATE_LOCATION": broker.certificate,
                "SSL_KEY_LOCATION": broker.key,
            },
        ),
    }[way]
    for name, value in (properties | {"SSL_CA_LOCATION": broker.certificate}).items():
        monkeypatch.setenv(f"MODEWATCH_KAFKA_{name}", str(value))
    with sending(Cluster.configured(f"localhost:{port}", prefix=cluster.prefix)) as sender:
        sender.send([(b"A", good("A"))])
    assert [record.key for record in records(cluster, cluster.readings)] == [b"A"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"password": "not-the-password"}, "invalid credentials|wrong password"),
        ({"trusted": False}, "certificate verify failed"),
        ({"host": "127.0.0.1"}, "mismatch"),
    ],
)
def test_a_failed_sign_in_names_its_cause_and_not_the_password(secure, mistake, cause, caplog):
    with working(secure(**mistake)):
        until(lambda: "waiting for it" in caplog.text)
    (line,) = [message for message in caplog.messages if "waiting for it" in message]
    assert re.search(cause, line)
    assert PASSWORD not in caplog.text and "not-the-password" not in caplog.text


@pytest.mark.parametrize(
    ("servers", "properties", "message"),
    [
        ("localhost", "", "HOST:PORT"),
        ("kafka://localhost:9092", "", "HOST:PORT"),
        ("localhost:9092", "security.protocol=TLS", "use one of"),
        ("localhost:9092", "sasl.username=a\nsasl.password=b", "security.protocol is not"),
        ("localhost:9092", "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN", "needs a username"),
        ("localhost:9092", "security.protocol=SSL\nssl.truststore.location=a.jks", "PEM"),
    ],
)
def test_wrong_settings_are_refused_before_connecting(servers, properties, message, tmp_path):
    (tmp_path / "client.properties").write_text(properties)
    with pytest.raises(InputError, match=message):
        Cluster.configured(servers, config=tmp_path / "client.properties")


def test_failed_attempts_to_connect_leave_no_thread_behind(monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_MS", 100)
    before = set(threading.enumerate())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cluster = Cluster(f"127.0.0.1:{closed.getsockname()[1]}")
        for connect in (ensure_topics, Producer, lambda c: records(c, c.events)):
            with pytest.raises(KafkaError):
                connect(cluster)
    until(lambda: set(threading.enumerate()) <= before, timeout_s=60)

"""One real broker, or three, for all these tests. Each test has topics of its own."""

import csv
import gzip
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import pytest
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from deploy import stack
from modewatch.simulators.demo import FEED, NETWORK
from modewatch.streaming.sources.kafka.config import Cluster
from tests.services.running import until
from tests.streaming.sources.kafka.rig import THREE_BROKERS, Rig, exports


class Broker:
    """Listens in plain text, and over TLS as `localhost`: for passwords, and for certificates."""

    def __init__(self, folder, openssl):
        self.folder, self.port = folder, stack.free_port()
        self.secure_port, self.mutual_port = stack.free_port(), stack.free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        options = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext"
        files = ["subjectAltName=DNS:localhost", "-keyout", self.key, "-out", self.certificate]
        subprocess.run([openssl, *options.split(), *files], check=True, capture_output=True)
        (folder / "keystore.pem").write_text(self.key.read_text() + self.certificate.read_text())
        self._running = ExitStack()

    def start(self):
        controller = f"127.0.0.1:{stack.free_port()}"
        client = f"CLIENT://{self.address}"
        secure = f"SECURE://HOST:{self.secure_port},MUTUAL://HOST:{self.mutual_port}"
        login = "org.apache.kafka.common.security"
        settings = [
            f"listeners={client},{secure.replace('HOST', '127.0.0.1')},CONTROLLER://{controller}",
            f"advertised.listeners={client},{secure.replace('HOST', 'localhost')}",
            f"controller.quorum.voters=1@{controller}",
            "listener.security.protocol.map="
            "CLIENT:PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms=SCRAM-SHA-512,PLAIN",
            "listener.name.secure.scram-sha-512.sasl.jaas.config="
            f"{login}.scram.ScramLoginModule required;",
            "listener.name.secure.plain.sasl.jaas.config="
            f'{login}.plain.PlainLoginModule required user_centre="plain secret";',
            "listener.name.mutual.ssl.client.auth=required",
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found=true",
            "ssl.truststore.type=PEM",
            f"ssl.truststore.location={self.certificate}",
            "ssl.keystore.type=PEM",
            f"ssl.keystore.location={self.folder / 'keystore.pem'}",
        ]
        self._process = self._running.enter_context(stack.broker(self.folder, self.port, *settings))

    def kill(self):
        self._process.kill()
        self._running.close()

    def fail(self, cluster):
        self.kill()
        self.start()

    def logs(self, topic):
        return self.folder.glob(f"kafka/data/{topic}-*/*.log")


class Brokers:
    """Three nodes, each a broker and a controller."""

    def __init__(self, folder):
        self.folder, self.ports = folder, {node: stack.free_port() for node in (1, 2, 3)}
        self.address = ",".join(f"127.0.0.1:{port}" for port in self.ports.values())
        self._controllers = {node: f"127.0.0.1:{stack.free_port()}" for node in self.ports}
        self._running = {}

    def start(self):
        """Those that are down, side by side, since none comes up without a quorum."""
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(self._start, self.ports.keys() - self._running.keys()))

    def kill(self, *nodes):
        for node in nodes or [*self._running]:
            process, running = self._running.pop(node)
            process.kill()
            running.close()

    def fail(self, cluster):
        """The leader of the batches stays down until the next failure, or `start`."""
        self.start()

        def in_sync():
            with (
                suppress(KafkaError),
                closing(KafkaAdminClient(bootstrap_servers=self.address)) as admin,
            ):
                partitions = [p for topic in admin.describe_topics() for p in topic["partitions"]]
                (batches,) = admin.describe_topics([cluster.batches])
                whole = all(len(p["isr_nodes"]) == len(p["replica_nodes"]) for p in partitions)
                return whole and batches["partitions"][0]["leader_id"]

        self.kill(until(in_sync))

    def logs(self, topic):
        return self.folder.glob(f"*/kafka/data/{topic}-*/*.log")

    def _start(self, node):
        voters = ",".join(f"{number}@{address}" for number, address in self._controllers.items())
        client = f"CLIENT://127.0.0.1:{self.ports[node]}"
        settings = [
            f"node.id={node}",
            f"listeners={client},CONTROLLER://{self._controllers[node]}",
            f"controller.quorum.voters={voters}",
            "default.replication.factor=3",
            "offsets.topic.replication.factor=3",
            "transaction.state.log.replication.factor=3",
            "--cluster=three",
        ]
        (folder := self.folder / str(node)).mkdir(exist_ok=True)
        running = ExitStack()
        process = running.enter_context(stack.broker(folder, self.ports[node], *settings))
        self._running[node] = process, running


@pytest.fixture(scope="session")
def broker(program, tmp_path_factory):
    program("java"), program("mvn")
    folder = tmp_path_factory.mktemp("broker")
    broker = Brokers(folder) if THREE_BROKERS else Broker(folder, program("openssl"))
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture
def cluster(broker):
    if THREE_BROKERS:
        broker.start()
    return Cluster(broker.address, prefix=uuid.uuid4().hex[:12])


@pytest.fixture(scope="session")
def recording(tmp_path_factory, modewatch):
    """Six hours of the demo, a library, and what `replay --freeze` makes of the two."""
    folder, demo = tmp_path_factory.mktemp("recording"), {}
    with gzip.open(FEED, "rt") as file:
        for time, intersection, approach, value in list(csv.reader(file))[1:]:
            blank = {"time": time, "intersection": intersection, "queues": {}}
            demo.setdefault((time, intersection), blank)["queues"][approach] = float(value)
    width = len({intersection for _, intersection in demo})
    readings = list(demo.values())[: 2160 * width]
    feed, library, replayed = folder / "feed.csv", folder / "library", folder / "replayed"
    with feed.open("w") as file:
        file.write("time,intersection,approach,queue_m\n")
        for r in readings:
            file.writelines(
                f"{r['time']},{r['intersection']},{a},{v}\n" for a, v in r["queues"].items()
            )
    modewatch("learn", FEED, "--network", NETWORK, "--state", library)
    shutil.copytree(library, replayed)
    modewatch("replay", feed, "--freeze", "--state", replayed)
    expected = exports(modewatch, replayed)
    assert len(readings) == 2160 * width and expected["timeline"].count(",network,network,") > 3
    return SimpleNamespace(
        readings=readings, width=width, feed=feed, library=library, expected=expected
    )


@pytest.fixture
def rig(modewatch, cluster, recording, tmp_path):
    with Rig(modewatch, cluster, tmp_path) as rig:
        shutil.copytree(recording.library, rig.state)
        yield rig

"""One real broker for all these tests. Each test has topics of its own."""

import os
import subprocess
import uuid
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from deploy import stack
from modewatch.streaming.kafka.cluster import Cluster


class Broker:
    """Listens in plain text, and with SCRAM over TLS under a certificate for `localhost`."""

    def __init__(self, folder, openssl):
        self.folder, self.port, self.secure_port = folder, stack.free_port(), stack.free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        options = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext"
        files = ["subjectAltName=DNS:localhost", "-keyout", key, "-out", self.certificate]
        subprocess.run([openssl, *options.split(), *files], check=True, capture_output=True)
        (folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())
        self._running = ExitStack()

    def start(self):
        controller = f"127.0.0.1:{stack.free_port()}"
        client, secure = f"CLIENT://{self.address}", self.secure_port
        settings = [
            f"listeners={client},SECURE://127.0.0.1:{secure},CONTROLLER://{controller}",
            f"advertised.listeners={client},SECURE://localhost:{secure}",
            f"controller.quorum.voters=1@{controller}",
            "listener.security.protocol.map=CLIENT:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms=SCRAM-SHA-512",
            "listener.name.secure.scram-sha-512.sasl.jaas.config="
            "org.apache.kafka.common.security.scram.ScramLoginModule required;",
            "ssl.keystore.type=PEM",
            f"ssl.keystore.location={self.folder / 'keystore.pem'}",
        ]
        with patch.dict(os.environ, KAFKA_HEAP_OPTS="-Xmx320m"):
            broker = stack.broker(self.folder, self.port, *settings)
            self._process = self._running.enter_context(broker)

    def kill(self):
        self._process.kill()
        self._running.close()


@pytest.fixture(scope="session")
def broker(program, tmp_path_factory):
    program("java"), program("mvn")
    broker = Broker(tmp_path_factory.mktemp("broker"), program("openssl"))
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture
def cluster(broker):
    return Cluster(broker.address, prefix=uuid.uuid4().hex[:12])

"""The live service when readings come from Kafka."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ...streaming.errors import StateError
from ...streaming.kafka.cluster import Cluster
from ...streaming.kafka.follower import Follower
from ...streaming.kafka.worker import Worker
from .inlet import Receipt
from .live import Live


class KafkaService:
    """An `Inlet`. Only the thread that calls `run` touches the pipeline."""

    def __init__(self, live: Live, cluster: Cluster, *, worker: bool) -> None:
        self._live, self._cluster = live, cluster
        self._follower = Follower(cluster, live)
        self._worker = Worker(cluster, beside=self._follower.link) if worker else None
        live.monitor.metrics.watch_kafka(self._follower)

    def not_ready(self) -> str | None:
        return self._follower.link.trouble

    def submit(self, body: bytes) -> Receipt:
        raise StateError(
            f"this service reads from Kafka; send readings to the topic {self._cluster.readings}"
        )

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. A failure commits nothing, so a restart repeats the work."""
        with ThreadPoolExecutor(1, "worker") as threads, closing(self._follower) as follower:
            working = threads.submit(self._worker.run, stop) if self._worker else None
            try:
                while not stop.is_set() and not (working and working.done()):
                    follower.step()
                    if self._live.tend():
                        follower.commit()
                follower.commit()
            finally:
                stop.set()
        if working:
            working.result()

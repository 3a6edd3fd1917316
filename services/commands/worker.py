"""`modewatch worker`."""

from ...streaming.errors import InputError
from ..terminal import stop_signal
from .kafka_options import KafkaOptions
from .options import grouped


@grouped
def worker(brokers: KafkaOptions) -> None:
    """Join the group that validates and packs readings from Kafka.

    A worker keeps no state. Start or stop any number, at any time.
    """
    if not (cluster := brokers.cluster()):
        raise InputError("a worker needs a broker; give --kafka HOST:PORT")
    with stop_signal() as stop:
        from ...streaming.sources.kafka.worker import Worker

        Worker(cluster).run(stop)

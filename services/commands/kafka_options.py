"""The options that say where Kafka is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from ...streaming.sources.kafka.config import DEFAULT_PREFIX, Cluster
from .options import setting


@dataclass(frozen=True)
class KafkaOptions:
    kafka: Annotated[
        str | None, setting("kafka", "Brokers, with commas between them.", metavar="HOST:PORT")
    ] = None
    kafka_config: Annotated[
        Path | None,
        setting("kafka-config", "Kafka client properties, for TLS and SASL.", metavar="FILE"),
    ] = None
    topic_prefix: Annotated[
        str, setting("topic-prefix", "Starts the names of this site's topics.")
    ] = DEFAULT_PREFIX

    def cluster(self) -> Cluster | None:
        if self.kafka is None:
            return None
        return Cluster.configured(self.kafka, prefix=self.topic_prefix, config=self.kafka_config)

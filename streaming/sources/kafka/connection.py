"""Waiting for Kafka while it is away, and saying why."""

import logging

from kafka.errors import KafkaError, KafkaTimeoutError, RequestTimedOutError

from .config import Cluster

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

    def up(self) -> None:
        if self.trouble and (self._told or not self._beside):
            log.info("connected to Kafka at %s", self._servers)
        self.trouble, self._failures, self._told, _CAUSE.latest = None, 0, False, None

    def down(self, error: KafkaError) -> float:
        """Returns the seconds to wait before trying again."""
        self.trouble = explain(self._servers, error)
        if not self._told and not (self._beside and (self._beside.trouble or self._failures < 2)):
            log.warning("%s; waiting for it", self.trouble)
            self._told = True
        self._failures += 1
        return BACKOFF_S[min(self._failures, len(BACKOFF_S)) - 1]


def explain(servers: str, error: KafkaError) -> str:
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

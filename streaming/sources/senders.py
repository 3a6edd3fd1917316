"""Sending live readings to Kafka or to a service's URL."""

import heapq
import json
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import TYPE_CHECKING, Protocol

import numpy as np
import urllib3
from kafka.errors import KafkaError

from ...models.measures import PLAN, RULES, UNCLEARED, Measure
from ..binning.measurements import Measurements
from ..errors import InputError
from ..limits import Outcomes
from .kafka.clients import BACKOFF_S, Producer, ensure_topics, explain
from .kafka.config import Cluster

if TYPE_CHECKING:
    from ..readers.feeds import Feed

PATIENCE_S = 60  # outlasts the restart of a broker or a service
KAFKA_AT_ONCE = 5000  # readings; the producer's buffer has no limit of its own
HTTP_AT_ONCE_BYTES = 1_000_000
FLUSH_S = 1  # at the latest, or a slow simulation's readings would wait for a full load
READINGS_PATH = "/api/v1/readings"

Encoded = tuple[bytes, bytes]
"""An intersection's id, and one of its readings as JSON."""

log = logging.getLogger(__name__)


class Sender(Protocol):
    """Both methods raise InputError once the other side has refused, or stayed away."""

    def send(self, readings: Sequence[Encoded]) -> None: ...

    def flush(self) -> None:
        """Return once all that was sent is stored."""


@contextmanager
def sending(target: Cluster | str, *, token: str | None = None) -> Iterator[Sender]:
    """A sender to Kafka or to a URL, which is flushed at the end."""
    sender = KafkaSender(target) if isinstance(target, Cluster) else HttpSender(target, token)
    with closing(sender):
        yield sender
        sender.flush()


def encode(rows: Measurements) -> Iterator[tuple[int, list[Encoded]]]:
    """Each time, in epoch milliseconds, with its readings. `rows` are queues in time order."""
    return _readings(_fields(rows, Measure.QUEUE_M))


def encode_feed(feed: "Feed") -> Iterator[tuple[int, list[Encoded]]]:
    """An intersection's measures of one time make one reading. It can hold queues in one unit."""
    parts = {
        RULES[part.measure].field: part
        for part in reversed(feed.parts)
        if part.measure != UNCLEARED
    }.values()
    streams = [chain.from_iterable(map(_fields, p.rows, repeat(p.measure))) for p in parts]
    # A lone `queues` would be taken for the site's measure, whichever that is.
    return _readings(heapq.merge(*streams), measured=True)


def _fields(rows: Measurements, measure: str) -> Iterator[tuple[int, str, str]]:
    """Each time and intersection in order, with one field of its reading as JSON."""
    field = RULES[measure].field
    names = [(a.intersection, json.dumps(a.name)) for a in rows.approaches]
    for chunk in rows.chunks():
        distinct, which = np.unique(chunk.values, return_inverse=True)
        texts = [f":{value!s}" if value >= 0 else ":null" for value in distinct]
        cells = [
            (*names[column], texts[value])
            for column, value in zip(chunk.columns.tolist(), which.tolist(), strict=True)
        ]
        for run, time_ms in enumerate(chunk.times_ms.tolist()):
            moment = sorted(cells[chunk.bounds[run] : chunk.bounds[run + 1]])
            for intersection, group in groupby(moment, itemgetter(0)):
                if measure == PLAN:
                    yield time_ms, intersection, f'"{field}":{next(group)[1]}'
                else:
                    values = ",".join([name + value for _, name, value in group])
                    yield time_ms, intersection, f'"{field}":{{{values}}}'


def _readings(
    fields: Iterable[tuple[int, str, str]], *, measured: bool = False
) -> Iterator[tuple[int, list[Encoded]]]:
    quoted, unclear = cache(json.dumps), ('"plan"', '"queues"') if measured else ('"plan"',)
    for time_ms, moment in groupby(fields, itemgetter(0)):
        stamp = np.datetime_as_string(np.datetime64(time_ms, "ms")).removesuffix(".000")
        readings = []
        for intersection, group in groupby(moment, itemgetter(1)):
            own = [field for _, _, field in group]
            if all(field.startswith(unclear) for field in own):
                own.append('"counts":{}')
            text = f'{{"time":"{stamp}Z","intersection":{quoted(intersection)},{",".join(own)}}}'
            readings.append((intersection.encode(), text.encode()))
        yield time_ms, readings


def send_paced(
    moments: Iterable[tuple[int, list[Encoded]]], sender: Sender, *, speed: float | None
) -> int:
    """Send at `speed` times real time, or flat out. Returns the number of readings."""
    count, start, flushed = 0, None, time.monotonic()
    for time_ms, readings in moments:
        start = start or (time.monotonic(), time_ms)
        if speed and (due := start[0] + (time_ms - start[1]) / 1000 / speed) > time.monotonic():
            sender.flush()
            time.sleep(max(0, due - time.monotonic()))
        sender.send(readings)
        count += len(readings)
        if time.monotonic() - flushed >= FLUSH_S:
            sender.flush()
            flushed = time.monotonic()
    return count


def _attempts() -> Iterator[int]:
    """Counts attempts, with growing pauses between them, until patience runs out."""
    deadline, attempt = time.monotonic() + PATIENCE_S, 0
    while time.monotonic() < deadline:
        yield attempt
        time.sleep(BACKOFF_S[min(attempt, len(BACKOFF_S) - 1)])
        attempt += 1


class KafkaSender:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: Producer | None = None
        self._pending: list[Encoded] = []

    def send(self, readings: Sequence[Encoded]) -> None:
        self._pending += readings
        if len(self._pending) >= KAFKA_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        while self._pending:
            self._deliver(self._pending[:KAFKA_AT_ONCE])
            del self._pending[:KAFKA_AT_ONCE]

    def close(self) -> None:
        if self._producer:
            self._producer.close()
        self._producer = None

    def _deliver(self, readings: list[Encoded]) -> None:
        topic, trouble = self._cluster.readings, ""
        for attempt in _attempts():
            try:
                if not self._producer:
                    ensure_topics(self._cluster, topic)
                    self._producer = Producer(self._cluster, linger_ms=200, batch_size=262_144)
                for key, reading in readings:
                    self._producer.send(topic, reading, key=key)
                return self._producer.confirm()
            except KafkaError as error:
                self.close()
                trouble = explain(self._cluster.servers, error)
                if not attempt:
                    log.warning("%s; trying for %d s", trouble, PATIENCE_S)
        raise InputError(f"{trouble}; check --kafka and --kafka-config, then send again")


class _Patience(urllib3.Retry):
    """Says once that it waits. A body that is sent twice counts once, so any may be sent again."""

    def sleep(self, response: urllib3.BaseHTTPResponse | None = None) -> None:
        if len(self.history) == 2:  # the first may only have met a connection that had been idle
            log.warning("the service is not available; trying for %d s", PATIENCE_S)
        super().sleep(response)


_RETRIES = _Patience(
    total=11,  # their pauses add up to about `PATIENCE_S`
    read=2,
    allowed_methods=None,
    status_forcelist=(429, 502, 503, 504),
    backoff_factor=0.25,
    backoff_max=max(BACKOFF_S),
)


class HttpSender:
    def __init__(self, url: str, token: str | None) -> None:
        self.outcomes = Outcomes()
        """What the service's receipts add up to."""
        try:
            parts = urllib3.util.parse_url(url)
            if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
                raise ValueError
        except ValueError:
            raise InputError(
                "--url takes the address that `modewatch serve` printed, such as "
                "http://127.0.0.1:8470; a token goes in MODEWATCH_TOKEN"
            ) from None
        timeout = urllib3.Timeout(connect=max(BACKOFF_S), read=PATIENCE_S)
        self._pool = urllib3.connection_from_url(url, timeout=timeout, retries=_RETRIES)
        self._url = url
        self._path = (parts.path or "").rstrip("/").removesuffix(READINGS_PATH) + READINGS_PATH
        self._headers = {"Content-Type": "application/x-ndjson"}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}".encode().decode("latin-1")
        self._body = bytearray()

    def send(self, readings: Sequence[Encoded]) -> None:
        for _, reading in readings:
            self._body += reading + b"\n"
            if len(self._body) >= HTTP_AT_ONCE_BYTES:
                self.flush()

    def flush(self) -> None:
        if not self._body:
            return
        status, answer = self._post()
        try:
            receipt = json.loads(answer)
            if status not in (200, 422):
                raise InputError(f"{self._url} answered {status}: {receipt['detail']}")
            outcomes = Outcomes(**receipt["outcomes"])
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{self._url} answered {status}, and not as Modewatch does; check --url"
            ) from None
        if receipt["rejections"] and not self.outcomes.rejected:
            log.warning("a reading was rejected: %s", receipt["rejections"][0]["reason"])
        self.outcomes += outcomes
        self._body.clear()

    def close(self) -> None:
        self._pool.close()

    def _post(self) -> tuple[int, bytes]:
        try:
            answer = self._pool.urlopen(
                "POST", self._path, bytes(self._body), self._headers, redirect=False
            )
        except urllib3.exceptions.MaxRetryError as error:
            cause = getattr(error.reason, "__cause__", None) or error.reason
            raise InputError(
                f"{self._url} is not available ({cause}); start `modewatch serve`, or check --url"
            ) from None
        return answer.status, answer.data

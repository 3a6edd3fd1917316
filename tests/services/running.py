"""A command that serves the page, for as long as a test needs it; asking it; and waiting."""

import json
import re
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import httpx

from tests import forked


@contextmanager
def serving(modewatch, *arguments, port=0):
    """Yields the process, and a client for its address."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "stderr")

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"(http://\S+)\s", log.read_text())

        with (
            forked.running([*arguments, "--port", port], Path(folder, "stdout"), log) as process,
            httpx.Client(base_url=until(address)[1], trust_env=False, timeout=60) as client,
        ):
            yield process, client


def post(client, ticks):
    """Ten-second ticks of four approaches an intersection, as one request."""
    lines = []
    for number, values in zip(ticks.numbers.tolist(), ticks.values.tolist(), strict=True):
        when = datetime.fromtimestamp(10 * number, UTC).isoformat()
        for first in range(0, len(values), 4):
            queues = {ticks.approaches[a].name: values[a] for a in range(first, first + 4)}
            reading = {"time": when, "intersection": ticks.approaches[first].intersection}
            lines.append(json.dumps(reading | {"queues": queues}))
    return client.post("/api/v1/readings", content="\n".join(lines)).raise_for_status().json()


def status(client):
    return client.get("/api/v1/status").json()


def metric(client, series):
    """The value of one series, given as it is printed after `modewatch_`, or None."""
    line = rf"^modewatch_{re.escape(series)} (\S+)$"
    found = re.search(line, client.get("/metrics").text, re.MULTILINE)
    return float(found[1]) if found else None


def until(condition, *, timeout_s=240, explain=str):
    """The condition's first true value. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{explain()}"
        time.sleep(0.1)
    return value

"""A command that serves the page, for as long as a test needs it; asking it; and waiting."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx


@contextmanager
def serving(modewatch, *arguments, port=0):
    """Yields the process, and a client for its address."""
    command = [modewatch.path, *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(m[0] for line in process.stderr if (m := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield process, client
        finally:
            process.kill()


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

"""`modewatch serve` by HTTP on one machine, with frozen modes, beside a bare FastAPI route.

The bare route reads each body with `json.loads`, line by line, and stores nothing. One client waits
for each answer before it sends the next request. In the late case a quarter of the intersections
are five minutes behind, so every tick also works some rows of history out again.
"""

import argparse
import http.client
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from fastapi import FastAPI, Request

from deploy.stack import free_port, running
from modewatch.simulators.planted_feeds import MONDAY

from .data import COMMAND, markdown

PATH = "/api/v1/readings"
CASES = {  # intersections, ticks, readings in a request, and the delay of a quarter in ticks
    "One reading a request, of 200 intersections": (200, 20, 1, 0),
    "A tick a request, of 36": (36, 600, 36, 0),
    "1,000 readings a request, of 10,000": (10_000, 45, 1000, 0),
    "The same, with late readings": (10_000, 45, 1000, 30),
}

bare = FastAPI()


@bare.post(PATH)
async def count(request: Request) -> int:
    return len([json.loads(line) for line in (await request.body()).splitlines()])


def requests(intersections: int, ticks: int, size: int, delay: int) -> list[bytes]:
    rng, lines = np.random.default_rng(0), []
    for tick in range(ticks):
        for number, values in enumerate(rng.integers(0, 900, (intersections, 4)) / 10):
            time_s = MONDAY + 10 * (tick - delay * (number % 4 == 0))
            queues = dict(zip(("north", "east", "south", "west"), values, strict=True))
            reading = {"time": f"{np.datetime64(time_s, 's')}Z", "intersection": f"J{number}"}
            lines.append(json.dumps(reading | {"queues": queues}).encode())
    return [b"\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]


@contextmanager
def served(*command: object) -> Iterator[http.client.HTTPConnection]:
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        words = [str(word).replace("DIR", folder) for word in (*command, "--port", port)]
        client = http.client.HTTPConnection("127.0.0.1", port)
        with running(list(words), Path(folder, "log")), closing(client):
            while not client.sock:
                time.sleep(0.2)
                with suppress(OSError):
                    client.connect()
            post(client, b"[]")
            yield client


def post(client: http.client.HTTPConnection, body: bytes) -> float:
    began = time.perf_counter()
    client.request("POST", PATH, body)
    client.getresponse().read()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.http_load")
    parser.add_argument("--command", default=COMMAND, help="another version's `modewatch`")
    ours = parser.parse_args().command, "serve", "--state", "DIR/state", "--tick", 10, "--freeze"
    peer = sys.executable, "-m", "uvicorn", "benchmarks.http_load:bare", "--no-access-log"
    rows = []
    for name, case in CASES.items():
        bodies, rates = requests(*case), []
        for command in ours, peer:
            with served(*command) as client:
                rates.append(case[0] * case[1] / sum(post(client, body) for body in bodies))
        rows.append((name, *(f"{rate:,.0f}" for rate in rates)))
    markdown(("Readings a second", "Modewatch", "A bare route"), rows)
    with served(*ours) as client:
        seconds = post(client, b"[" + b"0," * (2**23 - 2) + b"0]")
    print(f"A body of 16 MiB that holds eight million zeros is answered in {seconds:.1f} s.")


if __name__ == "__main__":
    main()

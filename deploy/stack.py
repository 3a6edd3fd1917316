"""Kafka, a worker, the service, Prometheus and Alertmanager as local processes, fed by the demo.

`make stack` runs this until Ctrl-C. All listens on loopback, and nothing is kept afterwards.
"""

import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

DEPLOY = Path(__file__).resolve().parent
MODEWATCH = Path(sys.executable).with_name("modewatch")
SPEED = 20  # the demo's modes then last a few minutes each
START_S = 600  # the broker's first start fetches its jars


def free_port() -> int:
    """A connection that has just closed keeps the system from offering it to anyone else."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return int(listener.getsockname()[1])


def program(*names: str) -> str:
    found = next(filter(None, map(shutil.which, names)), None)
    return found or sys.exit(f"{names[-1]} is not on PATH; install it")


@contextmanager
def running(command: list[object], log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()
        process.wait()


@contextmanager
def broker(folder: Path, port: int, *settings: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Yields once Kafka is up."""
    log = folder / f"kafka-{time.time_ns()}.log"
    command = [sys.executable, DEPLOY / "kafka" / "broker", folder / "kafka", port, *settings]
    with running(command, log) as process:
        deadline = time.monotonic() + START_S
        while b"Kafka Server started" not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Kafka did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)
        yield process


@contextmanager
def monitoring(
    folder: Path, target: str, *, token: str = "unused", edit: Callable[[str], str] = str
) -> Iterator[tuple[str, str]]:
    """Run the shipped configuration, after `edit`. Yields Prometheus's and Alertmanager's URLs."""
    prometheus, alertmanager = (f"127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "token").write_text(token)
    for name in ("prometheus/prometheus", "prometheus/alerts", "alertmanager/alertmanager"):
        source = DEPLOY / f"{name}.yml"
        text = source.read_text().replace("/run/secrets/read_token", "token")
        text = text.replace("service:8470", target).replace("alertmanager:9093", alertmanager)
        (folder / source.name).write_text(edit(text))
    scraper: list[object] = [
        program("prometheus"),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'prometheus'}",
        f"--web.listen-address={prometheus}",
    ]
    router: list[object] = [
        program("prometheus-alertmanager", "alertmanager"),
        f"--config.file={folder / 'alertmanager.yml'}",
        f"--storage.path={folder / 'alertmanager'}",
        f"--web.listen-address={alertmanager}",
        "--cluster.listen-address=",
    ]
    with running(scraper, folder / "prometheus.log"), running(router, folder / "alertmanager.log"):
        yield f"http://{prometheus}", f"http://{alertmanager}"


def main() -> None:
    from modewatch.simulators.demo import FEED, NETWORK

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="modewatch-")))
        kafka_port, port = free_port(), free_port()
        kafka, state = ["--kafka", f"127.0.0.1:{kafka_port}"], ["--state", folder / "state"]
        prometheus, alertmanager = stack.enter_context(monitoring(folder, f"127.0.0.1:{port}"))
        print("Starting Kafka, and learning the demo's modes", file=sys.stderr)
        stack.enter_context(broker(folder, kafka_port))
        learn = [MODEWATCH, "learn", FEED, "--network", NETWORK, *state]
        subprocess.run(list(map(str, learn)), check=True, stdout=sys.stderr)
        commands: dict[str, list[object]] = {
            "service": ["serve", *state, *kafka, "--port", port, "--no-worker"],
            "worker": ["worker", *kafka],
            "publish": ["publish", FEED, *kafka, "--speed", SPEED],
        }
        processes = {
            name: stack.enter_context(running([MODEWATCH, *command], folder / f"{name}.log"))
            for name, command in commands.items()
        }
        print(
            f"Modewatch     http://127.0.0.1:{port}\nPrometheus    {prometheus}\n"
            f"Alertmanager  {alertmanager}\nKafka         {kafka[1]}\nLogs          {folder}\n"
            "The first tick takes half a minute. When the recording ends, ModewatchFeedStale "
            "fires. Ctrl-C stops it all.",
            flush=True,
        )
        while not (failed := [name for name, process in processes.items() if process.poll()]):
            time.sleep(1)
        sys.exit(f"{failed[0]} failed:\n{(folder / f'{failed[0]}.log').read_text()[-3000:]}")


if __name__ == "__main__":
    main()

"""A SUMO run into a file, a service or Kafka."""

import gzip
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from ...simulators.recording import City, read_summary
from ...simulators.sumo import PERIOD_S, Run, written
from ...streaming.binning.measurements import Measurements
from ...streaming.errors import InputError
from ...streaming.sources.kafka.config import Cluster
from ...streaming.sources.senders import Encoded, HttpSender, Sender, encode, send_paced, sending
from ..output import counted, duration, progress

LOCKED_UP_TELEPORTS = 24  # a free-flowing city has a handful


def run_simulation(
    city: City,
    config: Path | None,
    *,
    seed: int | None,
    out: Path | None,
    target: Cluster | str | None,
    speed: float | None,
    by_controller: bool = False,
) -> None:
    """Run `config` on the clock of `city`, or else the city itself."""
    feed = out if not out or out.name.endswith((".csv", ".csv.gz")) else out / "queues.csv"
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sender: Sender = _Nowhere()
        if target:
            sender = stack.enter_context(sending(target, token=os.environ.get("MODEWATCH_TOKEN")))
        advance = stack.enter_context(progress("Simulating"))
        try:
            folder = feed.parent if feed else scratch
            run = Run.configured(config, seed=seed) if config else city.prepare(folder, scratch)
            minutes = city.minutes if config else None
            steps = run.steps(
                date=city.date, timezone=city.timezone, minutes=minutes, by_controller=by_controller
            )
            stack.enter_context(closing(steps))
            if (first := next(steps, None)) is None:  # before an old feed is overwritten
                raise InputError(f"{config}: the run has no steps; check its begin and end")
            rest: Iterator[Measurements] = chain([first], steps)
            if feed:
                folder.mkdir(parents=True, exist_ok=True)
                open_ = gzip.open if feed.suffix == ".gz" else open
                file = stack.enter_context(open_(feed, "wt", encoding="utf-8", newline=""))
                rest = written(rest, file)
            moments = _Moments(rest, advance, encoded=bool(target))
            send_paced(moments, sender, speed=speed)
        except OSError as error:
            raise InputError(f"{error.filename or out}: {error.strerror}; check --out") from error
        summary = None if config else read_summary(scratch)

    signals = len({approach.intersection for approach in first.approaches})
    print(
        f"Simulated {duration(moments.count * PERIOD_S)} of {len(first.approaches)} approaches "
        f"at {signals} signalised intersections."
    )
    if summary:
        print(f"{summary.trips_started:,} trips lost {summary.mean_delay_s:.0f} s on average.")
        if summary.teleports >= LOCKED_UP_TELEPORTS and not city.incident:
            print("The city locked up, so its queues ignore the truth; try another --network-seed.")
    if feed:
        print(
            f"Wrote {feed}" + (", with truth.csv and city.net.xml beside it." if summary else ".")
        )
    if isinstance(sender, HttpSender):
        print(f"The service counted {counted(sender.outcomes)}.")
    elif isinstance(target, Cluster):
        print(f"Sent {moments.count * signals:,} readings to {target.readings}.")


class _Moments:
    """The steps as `send_paced` takes them, counted on the way."""

    def __init__(
        self, steps: Iterable[Measurements], advance: Callable[[float], None], *, encoded: bool
    ) -> None:
        self.count = 0
        self._steps, self._advance, self._encoded = steps, advance, encoded

    def __iter__(self) -> Iterator[tuple[int, list[Encoded]]]:
        for step in self._steps:
            self.count += 1
            self._advance(1)
            yield from encode(step) if self._encoded else [(int(step.times_ms[0]), [])]


class _Nowhere:
    """Lets a run that only goes to a file keep its pace."""

    def send(self, readings: Sequence[Encoded]) -> None:
        pass

    def flush(self) -> None:
        pass

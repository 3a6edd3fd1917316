"""`modewatch publish`."""

import os
from dataclasses import asdict
from typing import Annotated

import typer

from ...models.measures import Measure
from ...streaming.errors import InputError
from ..terminal import progress
from .feed_options import FeedOptions, Feeds, Setup, SiteOptions
from .kafka_options import KafkaOptions
from .options import Speed, grouped


@grouped
def publish(
    feeds: Feeds,
    brokers: KafkaOptions,
    site: SiteOptions,
    reading: FeedOptions,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="A service, in place of Kafka.")
    ] = None,
    speed: Speed = None,
) -> None:
    """Send recorded feeds as live readings, with their own times, flat out unless --speed."""
    if not (target := url or brokers.cluster()):
        raise InputError("there is nowhere to send to; give --kafka HOST:PORT or --url URL")
    from ..senders import HttpSender, encode_feed, send_paced, sending

    with sending(target, token=os.environ.get("MODEWATCH_TOKEN")) as sender:
        with progress("Reading"):
            feed = Setup.of(None, site, reading).read(feeds)
        with progress("Sending"):
            count = send_paced(encode_feed(feed), sender, speed=speed)
    where = target if isinstance(target, str) else target.readings
    measures = [part.measure for part in feed.parts]
    if len(queues := [m for m in measures if m in (Measure.QUEUE_M, Measure.QUEUE_VEH)]) > 1:
        measures.remove(queues[1])
        print(f"Left out {queues[1]}, since a reading holds queues in one unit.")
    print(f"Sent {count:,} readings of {', '.join(measures)} to {where}.")
    if isinstance(sender, HttpSender):
        outcomes = ", ".join(f"{n:,} {name}" for name, n in asdict(sender.outcomes).items())
        print(f"The service counted {outcomes}.")
    if rejected := feed.outcomes.rejected:
        print(f"Left out {rejected:,} rejected rows; `modewatch check` says why.")

"""The commands of a live site: `serve`, `worker` and `publish`."""

import logging
import os
import time
from dataclasses import replace
from typing import Annotated

import typer

from ...models.measures import UNCLEARED, Measure
from ...streaming.errors import InputError
from ..output import counted, progress, stop_signal
from .feed_options import Detectors, FeedOptions, Feeds, Setup, SiteOptions
from .options import Address, Freeze, KafkaOptions, Speed, State, grouped, setting

log = logging.getLogger(__name__)


@grouped
def serve(
    state: State,
    site: SiteOptions,
    address: Address,
    brokers: KafkaOptions,
    freeze: Freeze = False,
    detectors: Detectors = None,
    simulated: Annotated[
        bool, setting("simulated", "Let readings' times run ahead of the clock.")
    ] = False,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="With --kafka: leave the readings to other workers.")
    ] = False,
) -> None:
    """Run the live service: the page, the API and the metrics.

    Readings come by POST /api/v1/readings, or from Kafka with --kafka.
    """
    with stop_signal() as stop:  # first, so that SIGTERM while loading exits 0 too
        from ...models.controllers.layout import gives_queues
        from ...streaming.pipeline import Pipeline
        from ...streaming.runner.rewind import rewind_to_present
        from ...streaming.store import Store
        from ..server import listening
        from ..server.service import Service

        setup, cluster = Setup.of(state, site), brokers.cluster()
        with listening(address.host, address.port) as web, Store.writing(state) as store:
            mapping = FeedOptions(detectors=detectors).mapping(setup.mapping)
            estimated = setup.site.estimated or gives_queues(mapping.channels or ())
            setup.save(store, replace(setup.site, simulated=simulated, estimated=estimated))
            store.save(mapping)
            rewind_to_present(store, time.time())
            pipeline = Pipeline(store)
            service = Service(pipeline, cluster, freeze=freeze, free_measure=not setup.measure)
            with web.serving(service.status_builder, service.status_builder.metrics, service.sink):
                log.info("the live page is at %s (Ctrl-C stops it)", web.url)
                service.run(stop, worker=not no_worker)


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
    from ...streaming.sources.senders import HttpSender, encode_feed, send_paced, sending

    with sending(target, token=os.environ.get("MODEWATCH_TOKEN")) as sender:
        with progress("Reading"):
            feed = Setup.of(None, site, reading).read(feeds)
        with progress("Sending"):
            count = send_paced(encode_feed(feed), sender, speed=speed)
    where = target if isinstance(target, str) else target.readings
    measures = [part.measure for part in feed.parts if part.measure != UNCLEARED]
    if len(queues := [m for m in measures if m in (Measure.QUEUE_M, Measure.QUEUE_VEH)]) > 1:
        measures.remove(queues[1])
        print(f"Left out {queues[1]}, since a reading holds queues in one unit.")
    print(f"Sent {count:,} readings of {', '.join(measures)} to {where}.")
    if isinstance(sender, HttpSender):
        print(f"The service counted {counted(sender.outcomes)}.")
    if rejected := feed.outcomes.rejected:
        print(f"Left out {rejected:,} rejected rows; `modewatch check` says why.")

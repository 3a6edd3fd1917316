"""`modewatch serve`."""

import logging
import time
from dataclasses import replace
from typing import Annotated

import typer

from ..terminal import stop_signal
from .feed_options import Setup, SiteOptions
from .kafka_options import KafkaOptions
from .options import Address, Freeze, State, grouped, setting

log = logging.getLogger(__name__)


@grouped
def serve(
    state: State,
    site: SiteOptions,
    address: Address,
    brokers: KafkaOptions,
    freeze: Freeze = False,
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
        from ...streaming.pipeline import Pipeline
        from ...streaming.rewind import rewind_to_present
        from ...streaming.store import Store
        from ..runtime.live import Service
        from ..web import listening

        setup, cluster = Setup.of(state, site), brokers.cluster()
        with listening(address.host, address.port) as web, Store.writing(state) as store:
            setup.save(store, replace(setup.site, simulated=simulated))
            rewind_to_present(store, time.time())
            pipeline = Pipeline(store)
            service = Service(pipeline, cluster, freeze=freeze, free_measure=not setup.measure)
            with web.serving(service.monitor, service.monitor.metrics, service.inlet):
                log.info("the live page is at %s (Ctrl-C stops it)", web.url)
                service.run(stop, worker=not no_worker)

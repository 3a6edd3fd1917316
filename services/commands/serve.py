"""`modewatch serve`."""

import logging
from dataclasses import replace
from typing import Annotated

from ..terminal import stop_signal
from .feed_options import Setup, SiteOptions
from .options import Address, Freeze, State, grouped, setting

log = logging.getLogger(__name__)


@grouped
def serve(
    state: State,
    site: SiteOptions,
    address: Address,
    freeze: Freeze = False,
    simulated: Annotated[
        bool, setting("simulated", "Let readings' times run ahead of the clock.")
    ] = False,
) -> None:
    """Run the live service: the page, the API and the metrics.

    Readings come by POST /api/v1/readings.
    """
    from ...streaming.pipeline import Pipeline
    from ...streaming.store import Store
    from ..http_service import HttpService
    from ..live import Live
    from ..web import listening

    setup = Setup.of(state, site)
    with listening(address.host, address.port) as web, Store.writing(state) as store:
        setup.save(store, replace(setup.site, simulated=simulated))
        store.commit()
        with stop_signal() as stop, Live(Pipeline(store), freeze=freeze) as live:
            service = HttpService(live)
            with web.serving(service, live.monitor.metrics):
                log.info("the live page is at %s (Ctrl-C stops it)", web.url)
                service.run(stop)

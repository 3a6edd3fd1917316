"""`modewatch demo`."""

import sys
from pathlib import Path

from ...simulators.demo import FEED, NETWORK
from .feed_options import Setup, SiteOptions
from .options import Address, Speed, grouped
from .replay import run_replay

DEMO_SPEED = 300  # eleven hours in under three minutes


@grouped
def demo(address: Address, speed: Speed = DEMO_SPEED) -> None:
    """Replay a small simulated city from a cold start, with the live page on."""
    import tempfile
    import threading
    import webbrowser

    def show(url: str) -> None:
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    setup = Setup.of(None, SiteOptions(network=NETWORK))
    with tempfile.TemporaryDirectory(prefix="modewatch-demo-") as state:
        run_replay(
            [FEED],
            Path(state),
            setup,
            freeze=False,
            speed=speed,
            address=address,
            on_listening=show,
        )

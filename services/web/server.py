"""Running the application beside the engine."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from ...streaming.errors import InputError
from ..runtime.inlet import Inlet
from ..runtime.metrics import Metrics
from ..runtime.status import Source
from .access import Tokens
from .app import build_app

DRAIN_S = 3  # on shutdown: time to answer requests under way, but not to wait for a stalled client


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    tokens: Tokens

    @property
    def url(self) -> str:
        address, port = self.socket.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)  # one that opens
        return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

    @contextmanager
    def serving(self, source: Source, metrics: Metrics, inlet: Inlet) -> Iterator[None]:
        """Serve from a background thread. Signals stay with the caller."""
        closing = threading.Event()
        config = uvicorn.Config(
            build_app(source, inlet, tokens=self.tokens, metrics=metrics, closing=closing),
            lifespan="off",
            ws="none",
            log_config=None,  # errors go to the caller's own logging
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=DRAIN_S,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([self.socket],), name="web", daemon=True)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            server.should_exit = True
            thread.join()


@contextmanager
def listening(host: str, port: int) -> Iterator[Listener]:
    """Take the address before anything is stored. Port 0 picks a free one.

    Raises InputError if the address is unsafe or cannot be used.
    """
    tokens = Tokens.for_host(host)
    with _listen(host, port) as bound:
        yield Listener(bound, tokens)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on {host} port {port}: {error}; "
            "choose another --port (0 picks a free one), or check the host"
        ) from error
    # asyncio skips this on a socket made so, and each answer would then wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

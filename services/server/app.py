"""The whole application: the API, the page, the metrics and the health checks, and serving it."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from ...streaming.errors import InputError
from ..views.scene import StatusSource
from .access import Guard, Tokens
from .api import ReadingSink, api_router
from .edit_routes import edit_router
from .metrics import Metrics
from .site_routes import site_router
from .view_routes import view_router

STATIC = Path(__file__).with_name("static")


def build_app(
    source: StatusSource,
    sink: ReadingSink,
    *,
    tokens: Tokens,
    metrics: Metrics,
    closing: threading.Event,
) -> ASGIApp:
    app = FastAPI(
        title="Modewatch",
        version=version("modewatch"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # both docs pages load their scripts from the internet
        redoc_url=None,
    )
    app.include_router(api_router(source, sink, closing))
    app.include_router(edit_router(source.folder))
    app.include_router(site_router(source.folder))
    app.include_router(view_router(source))
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/metrics", response_class=PlainTextResponse)
    def scrape() -> Response:
        """Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz", response_class=PlainTextResponse)
    async def health() -> str:
        """The process is alive."""
        return "ok\n"

    @app.get(
        "/readyz",
        response_class=PlainTextResponse,
        responses={503: {"description": "The reason why not."}},
    )
    def readiness() -> Response:
        """Readings can be processed now."""
        if reason := sink.not_ready():
            return PlainTextResponse(f"{reason}\n", 503)
        return PlainTextResponse("ok\n")

    @app.exception_handler(ClientDisconnect)
    async def sender_left(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)  # an upload cut short is no fault worth a traceback

    return Guard(app, tokens)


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
    def serving(self, source: StatusSource, metrics: Metrics, sink: ReadingSink) -> Iterator[None]:
        """Serve from a background thread. Signals stay with the caller."""
        closing = threading.Event()
        config = uvicorn.Config(
            build_app(source, sink, tokens=self.tokens, metrics=metrics, closing=closing),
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

"""The whole application: the API, the page, the metrics and the health checks."""

import threading
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from ..runtime.inlet import Inlet
from ..runtime.metrics import Metrics
from ..runtime.status import Source
from .access import Guard, Tokens
from .api import api_router
from .editing import editing_router
from .views import view_router

STATIC = Path(__file__).with_name("static")


def build_app(
    source: Source, inlet: Inlet, *, tokens: Tokens, metrics: Metrics, closing: threading.Event
) -> ASGIApp:
    app = FastAPI(
        title="Modewatch",
        version=version("modewatch"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # both docs pages load their scripts from the internet
        redoc_url=None,
    )
    app.include_router(api_router(source, inlet, closing))
    app.include_router(editing_router(source.folder))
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
        if reason := inlet.not_ready():
            return PlainTextResponse(f"{reason}\n", 503)
        return PlainTextResponse("ok\n")

    @app.exception_handler(ClientDisconnect)
    async def sender_left(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)  # an upload cut short is no fault worth a traceback

    return Guard(app, tokens)

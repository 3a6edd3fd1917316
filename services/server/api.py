"""The routes under /api/v1 that give the status, and that take readings."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from ...streaming.errors import BusyError, InputError, StateError, StoppingError
from ...streaming.limits import Outcomes
from ...streaming.sources.http import Receipt
from ..views.scene import Status, StatusSource, Verdict
from .access import MAX_PER_S, RateLimit


class ReadingSink(Protocol):
    """Every method may be called from any thread."""

    def not_ready(self) -> str | None:
        """Why readings cannot be processed now, or None if they can."""

    def submit(self, body: bytes) -> Future[Receipt]:
        """Take JSON Lines or a JSON array of readings. The receipt comes once they are stored.

        Raises StateError if readings do not come by HTTP.
        """


@dataclass(frozen=True)
class Elsewhere:
    """The sink of a service whose readings come another way."""

    advice: str = "this is a replay, which takes no readings; send them to `modewatch serve`"
    trouble: Callable[[], str | None] = lambda: None

    def not_ready(self) -> str | None:
        return self.trouble()

    def submit(self, body: bytes) -> Future[Receipt]:
        raise StateError(self.advice)


CHECK_S = 0.1  # a change looks instant, and a fast replay cannot flood a browser
HEARTBEAT_S = 2  # the page takes a few missed in a row as a lost connection


async def status_events(source: StatusSource, closing: threading.Event) -> AsyncIterator[str]:
    """The current status, then each newer one, until `closing` is set.

    A heartbeat is an event and not a comment, because a page's script never sees comments.
    """
    sent, sent_at = None, time.monotonic()
    while True:
        last_round = closing.is_set()  # read first, so that a replay's final status goes out
        status = source.status()
        if status is not sent:
            yield f"event: status\ndata: {status.model_dump_json()}\n\n"
            sent, sent_at = status, time.monotonic()
        elif time.monotonic() - sent_at >= HEARTBEAT_S:
            yield "event: heartbeat\ndata: {}\n\n"
            sent_at = time.monotonic()
        if last_round:
            return
        await asyncio.sleep(CHECK_S)


MAX_BODY_BYTES = 16 * 2**20  # a tick of 10,000 intersections is about 1.3 MB
TOO_FAST = f"over {MAX_PER_S:,} requests a second; wait, and send many readings in one request"

# The body is read as bytes, whatever its content type, so the schema is told of it here.
READINGS_BODY = {
    "required": True,
    "content": {
        "application/x-ndjson": {"schema": {"type": "string"}},
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
    },
}


class Problem(BaseModel):
    detail: str


READINGS_FAILURES: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "The body as a whole is unreadable."},
    409: {"model": Problem, "description": "This service takes no readings over HTTP."},
    413: {"description": f"The body is over {MAX_BODY_BYTES:,} bytes. Send it in parts."},
    422: {"model": Receipt, "description": "Every reading was rejected."},
    429: {"model": Problem, "description": "Too many requests. Nothing was stored."},
    503: {"model": Problem, "description": "The service is stopping. Send it again."},
}


def api_router(source: StatusSource, sink: ReadingSink, closing: threading.Event) -> APIRouter:
    """Push streams end once `closing` is set."""
    router, rate = APIRouter(prefix="/api/v1"), RateLimit()

    @router.get("/status")
    def status() -> Status:
        """The network's mode, with its timeline, transitions and forecast."""
        return source.status()

    @router.get("/intersections")
    def intersections() -> list[Verdict]:
        """The mode of each intersection."""
        return source.intersections()

    @router.get(
        "/stream",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def stream() -> StreamingResponse:
        """Server-sent events: `status` at once and on every change, `heartbeat` in between."""
        return StreamingResponse(
            status_events(source, closing),
            media_type="text/event-stream",
            headers={"X-Accel-Buffering": "no"},  # or a proxy holds events back
        )

    @router.post(
        "/readings",
        max_body_size=MAX_BODY_BYTES,
        responses=READINGS_FAILURES,
        openapi_extra={"requestBody": READINGS_BODY},
    )
    async def readings(request: Request, response: Response) -> Receipt:
        """Take readings as JSON Lines or a JSON array, and answer once they are stored."""
        if not rate.allows():
            raise HTTPException(429, TOO_FAST, {"Retry-After": "1"})
        try:
            receipt = await asyncio.wrap_future(sink.submit(await request.body()))
        except StoppingError as error:
            raise HTTPException(503, str(error), {"Retry-After": "1"}) from error
        except StateError as error:
            raise HTTPException(409, str(error)) from error
        except InputError as error:
            raise HTTPException(400, str(error)) from error
        rejected = receipt.outcomes.rejected
        if rejected and receipt.outcomes == Outcomes(rejected=rejected):
            response.status_code = 422
        return receipt

    return router


def refusal(error: InputError, hide: str = "") -> HTTPException:
    return HTTPException(503 if isinstance(error, BusyError) else 409, str(error).replace(hide, ""))

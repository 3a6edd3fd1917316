"""The routes under /api/v1."""

import asyncio
import threading
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from ...streaming.errors import InputError, StateError, StoppingError
from ...streaming.outcomes import Outcomes
from ...streaming.sources.http import Receipt
from ..runtime.inlet import Inlet
from ..runtime.status import Source, Status, Verdict
from .push import status_events
from .rate import MAX_PER_S, RateLimit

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


def api_router(source: Source, inlet: Inlet, closing: threading.Event) -> APIRouter:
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
            receipt = await asyncio.wrap_future(inlet.submit(await request.body()))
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

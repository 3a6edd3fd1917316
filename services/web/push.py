"""The status as server-sent events."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator

from ..runtime.status import Source

CHECK_S = 0.1  # a change looks instant, and a fast replay cannot flood a browser
HEARTBEAT_S = 2  # the page takes a few missed in a row as a lost connection


async def status_events(source: Source, closing: threading.Event) -> AsyncIterator[str]:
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

"""Where readings come in, as the web layer sees it."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from ...streaming.errors import StateError
from ...streaming.sources.http import Receipt


class Inlet(Protocol):
    """Every method may be called from any thread."""

    def not_ready(self) -> str | None:
        """Why readings cannot be processed now, or None if they can."""

    def submit(self, body: bytes) -> Future[Receipt]:
        """Take JSON Lines or a JSON array of readings. The receipt comes once they are stored.

        Raises StateError if readings do not come by HTTP.
        """


@dataclass(frozen=True)
class Elsewhere:
    """The inlet of a service whose readings come another way."""

    advice: str = "this is a replay, which takes no readings; send them to `modewatch serve`"
    trouble: Callable[[], str | None] = lambda: None

    def not_ready(self) -> str | None:
        return self.trouble()

    def submit(self, body: bytes) -> Future[Receipt]:
        raise StateError(self.advice)

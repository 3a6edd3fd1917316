"""Where readings come in, as the web layer sees it."""

from typing import Protocol

from pydantic import BaseModel

from ...streaming.errors import StateError
from ...streaming.outcomes import Outcomes, Rejection


class Receipt(BaseModel):
    """What became of the readings in one request."""

    outcomes: Outcomes
    waiting: int = 0
    """Stored readings that a later receipt will count, once their times can be believed."""
    rejections: list[Rejection]


class Inlet(Protocol):
    """Every method may be called from any thread."""

    def not_ready(self) -> str | None:
        """Why readings cannot be processed now, or None if they can."""

    def submit(self, body: bytes) -> Receipt:
        """Take JSON Lines or a JSON array of readings, and return once they are stored.

        Raises InputError if the body as a whole is unreadable, and StateError if readings do not
        come by HTTP.
        """


class Recording:
    """The inlet of a replay."""

    def not_ready(self) -> None:
        return None

    def submit(self, body: bytes) -> Receipt:
        raise StateError(
            "this is a replay, which takes no readings; send them to `modewatch serve`"
        )

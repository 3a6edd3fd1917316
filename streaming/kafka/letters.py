"""A rejected reading on its way to the dead-letter topic."""

from typing import Any, NamedTuple

from ..limits import MAX_READING_BYTES, QUOTED_CHARS
from ..outcomes import Rejection

MAX_KEY_BYTES = 1024  # holds the longest id of an intersection


class Letter(NamedTuple):
    partition: int
    offset: int
    reason: str
    key: bytes | None
    value: bytes | None

    def rejection(self) -> Rejection:
        text = (self.value or b"")[:QUOTED_CHARS].decode(errors="replace")
        return Rejection(f"partition {self.partition}, offset {self.offset}", self.reason, text)

    def record(self) -> dict[str, Any]:
        """The arguments of `Producer.send`. An oversized record is cut, so that it always fits."""
        headers = {"reason": self.reason, "partition": self.partition, "offset": self.offset}
        return {
            "key": (self.key or b"")[:MAX_KEY_BYTES],  # the client refuses a record of two nulls
            "value": self.value and self.value[:MAX_READING_BYTES],
            "headers": [(name, str(value).encode()) for name, value in headers.items()],
        }

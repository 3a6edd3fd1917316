"""Which service is in charge of the topics: of those that are alive, the one that came first.

Each says so in the log of batches every few seconds. All times are that log's own.
"""

import secrets
import socket
from pathlib import Path

from pydantic import BaseModel

LEASE_KEY = b"lease"
LEASE_MS = 15_000  # outlasts a leader's failover, and a restart of the service


class Claim(BaseModel):
    service: str
    host: str
    folder: str
    since_ms: int | None = None
    """None while it waits."""


class Lease:
    def __init__(self, folder: Path) -> None:
        place = f"{folder.resolve()} ({folder.stat().st_ino})"
        self.claim = Claim(service=secrets.token_hex(8), host=socket.gethostname(), folder=place)
        self.rival: Claim | None = None
        """The service that we wait for."""
        self._rival_ms = 0
        self._started_ms: int | None = None

    @property
    def held(self) -> bool:
        return self.claim.since_ms is not None

    def connected(self, now_ms: int) -> None:
        """An outage has silenced the other service too, so it gets a whole lease to return."""
        self._started_ms = self._started_ms or now_ms
        self._rival_ms = now_ms if self.rival else 0

    def hear(self, claim: Claim, stamp_ms: int) -> None:
        own = self.claim
        if claim.service == own.service:
            if not self.held and stamp_ms >= self._rival_ms + LEASE_MS:
                own.since_ms, self.rival = stamp_ms, None
        elif claim.since_ms is not None and self._must_yield(claim, claim.since_ms, stamp_ms):
            own.since_ms, self.rival = None, claim
            self._rival_ms = max(self._rival_ms, stamp_ms)

    def _must_yield(self, other: Claim, since_ms: int, stamp_ms: int) -> bool:
        own = self.claim
        if own.since_ms is not None:
            earlier = (since_ms, other.service) < (own.since_ms, own.service)
            return earlier and stamp_ms >= own.since_ms
        # We hold the folder's lock, so whoever had this folder before us has ended.
        forerunner = (other.host, other.folder) == (own.host, own.folder)
        return not (forerunner and stamp_ms < (self._started_ms or 0))

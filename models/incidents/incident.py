"""An incident, and what the watch for them reports."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..arrays import Ints, Mask


@dataclass
class Incident:
    head: int
    """The blocked approach."""
    began: int
    members: list[int]
    """The head, and the approaches that stand behind it."""
    area: Ints
    """Those, their intersections' other approaches, and the ones that the head no longer feeds."""
    held_at: int
    """When the head last held or counted nothing, or after the end any of its area."""
    holds_then: float = 0
    full_at: int | None = None
    """When the head's queue stopped growing."""
    ended: int | None = None
    flow: float = 0
    """Where it was found in counts: what the head counted in a reading before."""


class IncidentUpdate(NamedTuple):
    started: bool
    time: int
    approach: int
    began: int
    value: float


class Disturbance(NamedTuple):
    """The time and the approaches that an incident has bent so far."""

    start: int
    head: int
    end: int
    approaches: Ints


@dataclass
class Findings:
    news: list[IncidentUpdate] = field(default_factory=list)
    disturbances: dict[tuple[int, int], Disturbance] = field(default_factory=dict)
    """The latest word on each, by start and head."""
    disturbed: Mask | None = None  # (tick, approach); None if there is no incident

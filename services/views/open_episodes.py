"""The engine's open episodes and its advice, as the fields of a scene."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from ...models.modes.library import WHOLE_MODE_S
from ...streaming.engine.plans import AreaPlans
from ...streaming.events import (
    AnomalyStarted,
    DetectorFault,
    Event,
    IncidentStarted,
    ModeChanged,
    OpenEpisodes,
    UnusualStarted,
)
from ...streaming.queries.names import ModeNames
from ...streaming.site import DAY_S
from .scene import Advisory, Change, Driver, Named, Plans

MAX_FAULTS = 200  # in a status: a dead cable can silence thousands of detectors at once


def episode_fields(
    open_episodes: OpenEpisodes,
    names: ModeNames,
    zone: ZoneInfo,
    now: int,
    plans: Mapping[str, AreaPlans],
) -> dict[str, Any]:
    """By the name of the scene's field."""

    def local(seconds: int) -> datetime:
        return datetime.fromtimestamp(seconds, zone)

    def named(mode: str | None) -> Named | None:
        return Named(mode=mode, name=names.name(mode)) if mode else None

    def change(event: ModeChanged) -> Change:
        advisory = None
        if (own := plans.get(event.scope)) and own.advice.mode and own.advice.plan:
            end = own.advice.expires_at
            expiry = local(end or now + WHOLE_MODE_S)
            advisory = Advisory(plan=own.advice.plan, expires_at=expiry, lasts=not end)
        drivers = [Driver(**driver) for driver in event.drivers or ()]
        return Change(previous=named(event.previous), drivers=drivers, advisory=advisory)

    def side_by_side(own: AreaPlans) -> Plans:
        (running, share), (plan, mode, reason, end) = own.running or (None, None), own.advice
        return Plans(
            running=running,
            running_share=share and round(share, 3),
            advised=plan,
            mode=mode,
            reason=reason,
            expires_at=local(end) if end else None,
        )

    def episode(event: Event, **fields: object) -> dict[str, Any]:
        return vars(event) | {"since": local(event.time)} | fields

    faults, changes = open_episodes.open(DetectorFault), open_episodes.last_change
    incidents, unusual = open_episodes.open(IncidentStarted), open_episodes.open(UnusualStarted)
    return {
        "changes": {scope: change(names.event(event)) for scope, event in changes.items()},
        "plans": {scope: side_by_side(own) for scope, own in plans.items()},
        "incidents": [episode(event, began_at=local(event.began_at)) for event in incidents],
        "ended_incidents": [
            episode(event, began_at=local(event.began_at), ended_at=local(event.time))
            for event in reversed(open_episodes.ended_incidents)
            if now - event.time < DAY_S
        ],
        "anomalies": [
            episode(event, began_at=local(event.began_at))
            for event in sorted(open_episodes.open(AnomalyStarted), key=lambda e: -abs(e.deviation))
        ],
        "unusual": [
            episode(event, previous=named(event.previous), usual=named(event.usual))
            for event in map(names.event, unusual)
        ],
        "faults": [episode(event) for event in faults[-MAX_FAULTS:]],
        "fault_counts": Counter(event.fault for event in faults),
    }

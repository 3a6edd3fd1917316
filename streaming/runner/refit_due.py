"""Which refit a running engine is due, and taking up its result."""

import logging

from ...models.health.faults import patience
from ...models.measures import history_span_s
from ...models.modes.library import Plan
from ..events import NETWORK
from ..network import Network
from ..pipeline import Pipeline
from ..refit.apply import CHOSEN_ZONING, Fate, RefitRequest, RefitResult
from ..refit.thresholds import MARK_S, RETRY_S, REZONE_S, grown, newcomers_due, unknown_too_long
from ..store.versions import Proposals, Zonings

NONE_DONE = -1  # of the refits that operators' edits called for

log = logging.getLogger(__name__)


class RefitSchedule:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._zonings = pipeline, Zonings(pipeline.store)
        self._zoning_tried = 0
        if pipeline.progress.approaches is None:  # those that it has learned from, if any
            pipeline.progress.approaches = len(pipeline.approach_index) or None

    def begin(self, *, freeze: bool = False) -> RefitRequest | None:
        """What to learn now, if anything. Frozen, only the modes of an operator's zoning."""
        pipeline = self._pipeline
        if pipeline.time is None:
            return None
        progress, wanted = pipeline.progress, self._zonings.latest_version()
        if pipeline.in_force.library and wanted not in (
            pipeline.in_force.library.zoning,
            self._zoning_tried,
        ):
            self._zoning_tried = wanted
            return CHOSEN_ZONING
        if freeze or not (request := self._due()) or Proposals(pipeline.store).any():
            return None
        if request.modes:
            progress.refitted_at = progress.ticks
            progress.refits_done = pipeline.in_force.decisions.refits
            self._zoning_tried = 0
        if request.partition:
            progress.partition_at, progress.rezone = pipeline.time + RETRY_S, False
        progress.job_at = progress.ticks
        return request

    def adopt(self, result: RefitResult) -> Fate:
        """Use a job's result from the next tick, unless it is held or has been overtaken."""
        pipeline = self._pipeline
        if result.warning:
            log.warning("%s", result.warning)
        if result.request.partition:
            pipeline.progress.partition_at = (pipeline.time or 0) + REZONE_S
        if (
            fate := result.apply(pipeline.store)
        ) is Fate.STALE and result.changes != pipeline.progress.changes:
            pipeline.progress.refits_done = NONE_DONE  # so that it is done again
            pipeline.progress.rezone |= result.request.partition
        plans = _plans(pipeline)
        pipeline.reload()
        for mode in sorted(plans.keys() - _plans(pipeline).keys()):
            log.warning(
                '%s is no longer found, so "%s" is not advised for it', mode, plans[mode].name
            )
        return fate

    def _due(self) -> RefitRequest | None:
        pipeline = self._pipeline
        progress, unknown_s = pipeline.progress, self._unknown_s()
        fresh_s = (progress.ticks - progress.refitted_at) * pipeline.tick_s
        decided = progress.refits_done != pipeline.in_force.decisions.refits
        if self._newcomers_due(fresh_s) or decided or progress.rezone:
            return RefitRequest(progress.rezone or self._partition_due())
        idle_s = (progress.ticks - progress.job_at) * pipeline.tick_s
        history_s = pipeline.in_force.library.history_s if pipeline.in_force.library else 0
        modes = grown(fresh_s, history_s) or unknown_too_long(unknown_s.pop(NETWORK, 0), fresh_s)
        partition = idle_s >= MARK_S and self._partition_due()
        if modes or partition or any(unknown_too_long(s, idle_s) for s in unknown_s.values()):
            return RefitRequest(partition, frozenset(unknown_s), modes)
        return None

    def _newcomers_due(self, fresh_s: int) -> bool:
        """Those that come while the refit for others is awaited do not put it off."""
        pipeline, progress = self._pipeline, self._pipeline.progress
        width, tick_s = len(pipeline.approach_index), pipeline.tick_s
        waiting = progress.joined_at > progress.refitted_at
        if not waiting:
            known = width if progress.approaches is None else progress.approaches
            progress.joined_at = progress.ticks if width > known else progress.joined_at
            progress.approaches = width
        age_s = (progress.ticks - progress.joined_at) * tick_s
        first_s = patience(span_s := history_span_s(tick_s)) * span_s
        return bool(progress.joined_at) and newcomers_due(age_s, min(age_s, fresh_s), first_s)

    def _unknown_s(self) -> dict[str, int]:
        """For how long each area that fits no mode has fitted none."""
        changes = self._pipeline.open_episodes.last_change.items()
        return {s: (self._pipeline.time or 0) - e.time for s, e in changes if e.mode == "unknown"}

    def _partition_due(self) -> bool:
        pipeline = self._pipeline
        if not (pipeline.in_force.library and pipeline.store.has(Network)) or self._zonings.pinned:
            return False
        after = pipeline.in_force.zoning.made_until + REZONE_S if pipeline.in_force.zoning else 0
        return (pipeline.time or 0) >= max(after, pipeline.progress.partition_at)


def _plans(pipeline: Pipeline) -> dict[str, Plan]:
    areas = pipeline.in_force.library.areas.values() if pipeline.in_force.library else ()
    return {mode: plan for area in areas for mode, plan in area.plans.items()}

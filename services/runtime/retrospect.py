"""The part of a status that takes whole timelines to work out, and seldom changes."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from ...models.modes import transitions
from ...models.modes.library import AreaModes, by_id
from ...models.modes.transitions import Stay
from ...models.modes.verdicts import VERDICT_NAMES
from ...streaming.events import INTERSECTION, NETWORK, level_of
from ...streaming.pipeline import Pipeline
from .status import ModeSummary, Transition


@dataclass(frozen=True)
class Retrospect:
    key: object
    names: dict[str, str]
    """Of modes, by id."""
    modes: list[ModeSummary]
    transitions: dict[str, list[Transition]]
    """By scope."""

    @classmethod
    def of(cls, pipeline: Pipeline, before: "Retrospect | None") -> "Retrospect":
        """`before` itself, unless an area's mode, the library or a decision has changed."""
        library, timelines = pipeline.library, pipeline.timelines
        areas = library.areas if library else {}
        scopes = {NETWORK, *areas, *(pipeline.state.areas if pipeline.state else ())}
        key = library and library.version, pipeline.edits, {s: len(timelines[s]) for s in scopes}
        if before and before.key == key:
            return before
        modes = [(level_of(s), mode) for s, area in areas.items() for mode in by_id(area.modes)]
        modes += [(INTERSECTION, mode) for mode in library.local.modes] if library else []
        names = {stay.mode: stay.name for stay in timelines[NETWORK]} | VERDICT_NAMES
        names |= pipeline.decisions.names | {mode.id: mode.name for _, mode in modes}
        dwell_s = transitions.dwell_times(_known_stays(areas.get(NETWORK), timelines[NETWORK]))
        summaries = [
            ModeSummary(
                id=mode.id,
                name=mode.name,
                level=level,
                share=mode.share,
                typical_dwell_s=statistics.median(s) if (s := dwell_s.get(mode.id)) else None,
            )
            for level, mode in modes
        ]
        return cls(key, names, summaries, {s: _transitions(timelines[s]) for s in scopes})


def _known_stays(area: AreaModes | None, announced: Sequence[Stay]) -> Sequence[Stay]:
    """The library's history in hindsight, then what has been announced since."""
    if area is None:
        return announced
    later = [stay for stay in announced if stay.start >= area.until]
    return [*area.stays, Stay(area.until, area.until, "no_data"), *later]


def _transitions(stays: Sequence[Stay]) -> list[Transition]:
    counts = transitions.transition_counts(stays)
    return [
        Transition(source=a, target=b, count=counts[a, b], probability=probability)
        for (a, b), probability in transitions.transition_probabilities(counts).items()
    ]

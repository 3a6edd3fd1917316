"""Modes as they are called today. What was announced keeps the id and name that it had then."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ...models.modes.library import Library
from ...models.modes.operator_edits import ModeDecisions
from ...models.timeline import VERDICT_NAMES, Stay, joined
from ..events import E, ModeChanged, UnusualEvent
from ..store import Store
from ..store.versions import Edits, learned_library_if_any


@dataclass(frozen=True)
class ModeNames:
    """A merge reaches into the past. A retirement does not."""

    decisions: ModeDecisions
    names: Mapping[str, str]

    @classmethod
    def of(cls, learned: Library | None, decisions: ModeDecisions) -> "ModeNames":
        modes = list(learned.local.modes) if learned else []
        for area in (*learned.retired.values(), *learned.areas.values()) if learned else ():
            modes += [*(dormant.mode for dormant in area.dormant), *area.modes]
        names = {mode.id: mode.name for mode in modes}
        return cls(decisions, names | decisions.names | VERDICT_NAMES)

    @classmethod
    def stored(cls, store: Store) -> "ModeNames":
        learned = learned_library_if_any(store)
        return cls.of(learned, Edits(store).decisions())

    def id(self, mode: str) -> str:
        return self.decisions.after_merges(mode)

    def name(self, mode: str, announced: str = "") -> str:
        """A mode that no library remembers goes by the name that was announced."""
        return self.names.get(self.id(mode)) or announced or mode

    def stays(self, stays: Iterable[Stay]) -> list[Stay]:
        return joined(
            Stay(start, end, self.id(mode), self.name(mode, name), source)
            for start, end, mode, name, source in stays
        )

    def edited(self, stays: Iterable[Stay]) -> list[Stay]:
        """With operators' names and merges alone: a name that a refit gave stays as announced."""
        touched = {*self.decisions.names, *self.decisions.merged, *self.decisions.merged.values()}
        return joined(self.stays([stay])[0] if stay.mode in touched else stay for stay in stays)

    def event(self, event: E) -> E:
        if not isinstance(event, ModeChanged | UnusualEvent):
            return event
        today = {"mode": self.id(event.mode), "name": self.name(event.mode, event.name)}
        if event.previous:
            today["previous"] = self.id(event.previous)
        if isinstance(event, UnusualEvent):
            today["usual"] = self.id(event.usual)
            today["usual_name"] = self.name(event.usual, event.usual_name)
        return replace(event, **today)  # type: ignore[arg-type]

"""Changing the programs of SUMO's signals as a controller would.

SUMO's own switch shows the new program's phase at once, whatever was showing. Here a signal ends
its yellow, dwells in the green that follows, and joins the new program when that shows the same
green. SUMO keeps every program's cycle turning unseen, so the signal is then on its new offset.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .scenario import Simulation

MIN_GREEN_S = 5
YELLOW_S = 3  # where a program has none to go by
STATIC = 0  # TraCI's type of a program with fixed times


class Signals:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._lights = simulation, simulation.lights
        self.programs = {id_: self._logics(id_) for id_ in self._lights.getIDList()}
        """By signal and programID."""
        self.targets = self.running()
        """The program that each signal runs, or is changing to."""
        self._changing: dict[str, Iterator[bool]] = {}

    @property
    def changing(self) -> bool:
        """While it is, `steer` wants a call every second."""
        return bool(self._changing)

    def running(self) -> dict[str, str]:
        return {signal: self._lights.getProgram(signal) for signal in self.programs}

    def steer(self, wanted: Mapping[str, str]) -> None:
        """Towards these programs. A change that has begun is finished first."""
        for signal, program in wanted.items():
            if signal not in self._changing and program != self.targets[signal]:
                self._changing[signal] = self._change(signal, self.targets[signal], program)
                self.targets[signal] = program
        self._changing = {id_: rest for id_, rest in self._changing.items() if next(rest, False)}

    def _change(self, signal: str, old: str, new: str) -> Iterator[bool]:
        lights, logic = self._lights, self.programs[signal][new]
        while not _steady(shown := lights.getRedYellowGreenState(signal)):
            yield True
        yield from self._show(signal, shown, MIN_GREEN_S - lights.getSpentDuration(signal))

        states = [phase.state for phase in logic.phases]
        entry = max(
            states,
            key=lambda state: (_steady(state), -_ending(shown, state).count("y"), state == shown),
        )
        if "y" in (ending := _ending(shown, entry)):
            yellow_s, red_s = _clearance_s(self.programs[signal][old].phases)
            yield from self._show(signal, ending, yellow_s)
            yield from self._show(signal, shown := ending.replace("y", "r"), red_s)

        # Only fixed times have an offset to wait for. A green that is new must run from its start.
        cycle_s = sum(phase.duration for phase in logic.phases) * (logic.type == STATIC)
        deadline, before = self._simulation.time + cycle_s + 1, entry
        while self._simulation.time <= deadline and cycle_s:
            state = states[self._logics(signal)[new].currentPhaseIndex]
            if state == entry and (shown == entry or before != entry):
                lights.setProgram(signal, new)
                return
            before = state
            yield True
        lights.setProgram(signal, new)
        lights.setPhase(signal, states.index(entry))

    def _show(self, signal: str, state: str, seconds: float) -> Iterator[bool]:
        """For at least so long."""
        self._lights.setRedYellowGreenState(signal, state)
        until = self._simulation.time + seconds
        while self._simulation.time < until:
            yield True

    def _logics(self, signal: str) -> dict[str, Any]:
        return {logic.programID: logic for logic in self._lights.getAllProgramLogics(signal)}


def _steady(state: str) -> bool:
    """Whether a signal may dwell in it: it has no yellow, and is not red all round."""
    return not {*state} & {*"yYu"} and bool(state.strip("r"))


def _ending(shown: str, entry: str) -> str:
    """With yellow for each movement that is to lose its green or its right of way."""
    rank = {"G": 2, "g": 1, "O": 1, "o": 1}
    pairs = zip(shown, entry, strict=False)
    return "".join("y" if rank.get(a, 0) > rank.get(b, 0) else a for a, b in pairs)


def _clearance_s(phases: Sequence[Any]) -> tuple[float, float]:
    """A program's longest yellow, and its longest red all round."""
    yellows = (phase.duration for phase in phases if "y" in phase.state.lower())
    reds = (phase.duration for phase in phases if not phase.state.strip("r"))
    return max(yellows, default=YELLOW_S), max(reds, default=0)

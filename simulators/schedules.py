"""Which demand scenario is in force when."""

import itertools
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..streaming.errors import InputError

Plan = Sequence[tuple[str, int]]
"""Scenarios in order, each with its minutes."""

SCENARIOS = ("morning", "evening", "district", "mixed", "night", "midday", "local")
RAMP = "ramp"
"""Not a scenario: the one before fades into the one after."""

PLANS: dict[str, Plan] = {
    # The 11 h 20 min of the traffic-mode paper: four scenarios, nine switches.
    "paper": [
        ("morning", 60), ("evening", 60), ("district", 50), ("evening", 90), ("district", 60),
        ("morning", 80), ("evening", 60), ("district", 70), ("mixed", 90), ("district", 60),
    ],
    "daily": [
        ("night", 330), (RAMP, 90), ("morning", 120), (RAMP, 60), ("midday", 330), (RAMP, 60),
        ("evening", 120), (RAMP, 60), ("midday", 90), (RAMP, 120), ("night", 60),
    ],
    "steady": [("morning", 360)],
}  # fmt: skip
SCHEDULES = (*PLANS, "shuffled")
SHUFFLED_VISITS = 3  # of each scenario, so that a run shows every one returning
SHUFFLED_MINUTES = (30, 90)  # the shortest and longest visit: around the paper's 50 to 90


@dataclass(frozen=True)
class Segment:
    start_s: int
    end_s: int
    scenario: str


def build_schedule(schedule: str | Plan, rng: random.Random, *, repeats: int = 1) -> list[Segment]:
    """Lay out one of `SCHEDULES`, or a plan like "night:30,ramp:20,morning:60", from second 0."""
    if not isinstance(schedule, str):
        plan = schedule
    elif schedule == "shuffled":
        plan = _shuffled(rng)
    else:
        plan = PLANS.get(schedule) or _parse_plan(schedule)
    plan = repeats * list(plan)
    ends_s = itertools.accumulate(60 * minutes for _, minutes in plan)
    return [
        Segment(end_s - 60 * minutes, end_s, scenario)
        for (scenario, minutes), end_s in zip(plan, ends_s, strict=True)
    ]


def _parse_plan(text: str) -> Plan:
    steps = [re.fullmatch(r"\s*(\w+):([1-9][0-9]{0,3})\s*", step) for step in text.split(",")]
    plan = [(step[1], int(step[2])) for step in steps if step and step[1] in (*SCENARIOS, RAMP)]
    if len(plan) < len(steps):
        raise InputError(
            f"there is no schedule {text!r}; choose from {', '.join(SCHEDULES)}, or give minutes "
            f"of {', '.join(SCENARIOS)} and {RAMP}, as in night:30,{RAMP}:20,morning:60"
        )
    names = [RAMP, *(name for name, _ in plan), RAMP]
    if (RAMP, RAMP) in itertools.pairwise(names):
        raise InputError(
            f"--schedule: a {RAMP} fades one scenario into another; put it between two"
        )
    return plan


def _shuffled(rng: random.Random) -> Plan:
    """The paper's scenarios in a random order, none twice in a row."""
    scenarios = sorted({scenario for scenario, _ in PLANS["paper"]}) * SHUFFLED_VISITS
    while True:
        rng.shuffle(scenarios)
        plan = [(scenario, rng.randint(*SHUFFLED_MINUTES)) for scenario in scenarios]
        if all(a != b for a, b in itertools.pairwise(scenarios)):
            return plan

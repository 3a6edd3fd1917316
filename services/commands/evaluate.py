"""`modewatch evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ...streaming.errors import StateError
from ...streaming.events import NETWORK
from ..terminal import print_table
from .export import Hindsight, _timelines
from .options import State

_MEANINGS = {
    "ari": "adjusted Rand index: 1 is full agreement, 0 is chance",
    "v_measure": "the same by shared information",
    "accuracy": "share of the time in the right mode",
    "modes": "that the network was in",
    "noise": "share of the time without a mode",
    "switches": "from one mode to another",
    "true_switches": "from one label to another",
    "missed_switches": "never followed by ten minutes in the right mode",
    "median_delay_min": "from a true switch to the right mode",
}


def evaluate(
    truth: Annotated[Path, typer.Argument(help="start,end,label, as `simulate` writes it.")],
    state: State,
    hindsight: Hindsight = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score the network's timeline against the truth."""
    from ...streaming.store import Store
    from ..evaluation import read_truth, score_timeline

    with Store.reading(state) as store:
        stays = read_truth(truth, store.site().timezone)
        timeline = _timelines(store, hindsight)[NETWORK].get(NETWORK, [])
    if not (scores := score_timeline(timeline, stays)):
        raise StateError(
            f"{state}: its timeline has no mode in the time that {truth} covers; "
            "replay that run first, or add --hindsight after `learn`"
        )
    if as_json:
        print(json.dumps(scores))
    else:
        rows = [(k, "-" if v is None else v, _MEANINGS[k]) for k, v in scores.items()]
        print_table(("Score", "Value", "Meaning"), rows)

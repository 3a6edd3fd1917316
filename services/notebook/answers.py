"""An answer as a command's `--json` gives it, with data frames for its tables."""

from collections.abc import Callable
from datetime import datetime
from textwrap import indent
from types import SimpleNamespace
from typing import Any, get_args

from pydantic import BaseModel

from ...simulators.trial import Trial
from ..report.trial import finding
from ..views.tables import Table


class Answer(SimpleNamespace):
    """Its parts are its attributes."""

    def __repr__(self) -> str:
        texts = {name: str(part) for name, part in vars(self).items()}
        return "\n".join(
            f"{name}:" + (indent(f"\n{text}", "  ") if "\n" in text else f" {text}")
            for name, text in texts.items()
        )


def trial_answer(trial: Trial, frame: Callable[[Table], Any]) -> Answer:
    def stays(records: list[dict[str, str]], key: str) -> Any:
        starts = (datetime.fromisoformat(record["start"]) for record in records)
        rows = [
            (at.astimezone(trial.calendar.zone), r[key])
            for at, r in zip(starts, records, strict=True)
        ]
        return frame(Table(("start", key), rows))

    parts, sides = trial.to_json(), ("baseline", "modes")
    rows = [
        (side, seed, day.delay_s, len(day.delays_s), day.switches)
        for side in sides
        for seed, day in enumerate(getattr(trial, side))
    ]
    parts["modes"]["timeline"] = stays(parts["modes"]["timeline"], "mode")
    for side in sides:
        parts[side] = Answer(**parts[side] | {"plans": stays(parts[side]["plans"], "plan")})
    runs = frame(Table(("side", "seed", "delay_s", "trips", "switches"), rows))
    return Answer(finding=finding(trial), runs=runs, **parts)


def answer_of(model: BaseModel, frame: Callable[..., Any], **instead: object) -> Answer:
    """A list of records becomes a frame, and so does a table that is given `instead` of a part."""
    parts = dict(instead)
    for name, field in type(model).model_fields.items():
        value, (item, *_) = getattr(model, name), get_args(field.annotation) or (None,)
        if isinstance(value, BaseModel):
            value = answer_of(value, frame)
        elif isinstance(value, list) and isinstance(item, type) and issubclass(item, BaseModel):
            rows = [[*row.model_dump().values()] for row in value]
            texts = [column for column, own in item.model_fields.items() if own.annotation is str]
            value = frame(Table(tuple(item.model_fields), rows), texts)
        parts.setdefault(name, value)
    return Answer(**{name: frame(p) if isinstance(p, Table) else p for name, p in parts.items()})

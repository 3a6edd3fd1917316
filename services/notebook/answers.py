"""An answer as a command's `--json` gives it, with data frames for its tables."""

from collections.abc import Callable
from textwrap import indent
from types import SimpleNamespace
from typing import Any, get_args

from pydantic import BaseModel

from ..views.tables import Table


class Answer(SimpleNamespace):
    """Its parts are its attributes."""

    def __repr__(self) -> str:
        texts = {name: str(part) for name, part in vars(self).items()}
        return "\n".join(
            f"{name}:" + (indent(f"\n{text}", "  ") if "\n" in text else f" {text}")
            for name, text in texts.items()
        )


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

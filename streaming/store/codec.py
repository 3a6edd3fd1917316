"""Dataclasses of arrays as bytes, without pickle: a line of JSON, then its arrays."""

import dataclasses
import importlib
import json
import math
import types
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from typing import Any, TypeVar

import numpy as np

from .stored_names import CONVERTED, FIELDS

T = TypeVar("T")
_Build = Callable[[Any, bytes], Any]  # from a JSON value and the arrays


class DamageError(ValueError):
    """Stored bytes are not as they were written."""


def encode(value: object) -> bytes:
    arrays: list[Any] = []
    size = 0

    def plain(part: Any) -> Any:
        nonlocal size
        if isinstance(part, np.ndarray):
            arrays.append(np.ascontiguousarray(part))
            offset, size = size, size + part.nbytes
            dtype = part.dtype.descr if part.dtype.names else part.dtype.str
            return {"dtype": dtype, "shape": part.shape, "offset": offset}
        kind: type = type(part)
        return {stored: getattr(part, name) for stored, name in _names(kind).items() if name}

    head = json.dumps(value, default=plain, separators=(",", ":")).encode()
    if size > len(head):  # padded, so that the next commit can write it in place
        head = head.ljust(1 << len(head).bit_length())
        arrays.append(bytes(-size % (1 << (size // 64).bit_length())))
    return b"".join([head, b"\n", *arrays])


def decode(kind: type[T], encoded: bytes, *, field: str | None = None) -> T:
    """The whole, or one of its stored fields. Builds only the classes that `kind` annotates."""
    head, _, arrays = encoded.partition(b"\n")
    build = _builder(typing.cast(type, kind))
    try:
        value = json.loads(head)
        return typing.cast(T, build(value[field] if field else value, arrays) if build else value)
    except (ValueError, KeyError, TypeError) as error:
        raise DamageError(f"its {kind.__name__} cannot be read") from error


@cache
def _names(kind: type) -> dict[str, str]:
    """The attribute for each stored name; empty for one that has been dropped."""
    pairs = (word.split("=") for word in FIELDS.get(kind.__name__, "").split())
    names = {pair[0]: pair[-1] for pair in pairs}
    if {*names.values()} - {""} != {field.name for field in dataclasses.fields(kind)}:
        raise NotImplementedError(f"stored_names.py does not list the fields of {kind.__name__}")
    return names


@cache
def _builder(kind: Any) -> _Build | None:
    """None where JSON's own value will do."""
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if kind in (int, float, str, bool) or origin is typing.Literal:
        return None
    if origin in (types.UnionType, typing.Union):  # with None
        some = _builder(args[0])
        return some and (lambda value, arrays: None if value is None else some(value, arrays))
    if origin in (list, tuple):
        item = _builder(args[0])
        return lambda value, arrays: origin((item(v, arrays) for v in value) if item else value)
    if origin in (dict, Mapping):
        each = _builder(args[1])
        return each and (lambda value, arrays: {k: each(v, arrays) for k, v in value.items()})
    if origin is not None:
        return _array
    if issubclass(kind, Enum):
        return lambda value, _: kind(value)
    builders = {name: _builder(hint) for name, hint in typing.get_type_hints(kind).items()}
    names = {} if issubclass(kind, tuple) else _names(kind)
    mark, migration = CONVERTED.get(kind.__name__, ("", ""))

    def build(value: Any, arrays: bytes) -> Any:
        if mark and mark in value:
            module = importlib.import_module(f"{__package__}.migrations.{migration}")
            return module.convert(
                lambda former: typing.cast(_Build, _builder(former))(value, arrays)
            )
        if isinstance(value, dict):
            fields = {name: v for stored, v in value.items() if (name := names[stored])}
        else:
            fields = dict(zip(builders, value, strict=False))  # a named tuple, or once one
        return kind(**{n: b(v, arrays) if (b := builders[n]) else v for n, v in fields.items()})

    return build


def _array(value: Any, arrays: bytes) -> Any:
    dtype = value["dtype"] if isinstance(value["dtype"], str) else [*map(tuple, value["dtype"])]
    array = np.frombuffer(arrays, dtype, math.prod(value["shape"]), value["offset"])
    return array.reshape(value["shape"]).copy()

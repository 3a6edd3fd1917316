"""The commands' options as keyword arguments: the same checks, and messages that name them."""

import re
import shlex
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from functools import cache
from inspect import currentframe
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack
from typing import Any

import typer

from ...streaming.errors import InputError
from ..cli.feed_options import FeedOptions, SiteOptions
from ..cli.options import grouped
from ..cli.rank_and_compare import Question
from ..views.periods import typed_date
from .frames import as_list

When = date | str
"""A date stands for the whole day. A time without an offset is the site's own."""
_RENAMED = {"from": "since", "to": "until", "state": "state", "hours": "hours"}
_COMMANDS = {
    "modes attach": 'edit("attach_plan")',
    "detectors rename": 'edit("rename_detectors")',
    "plans timetable": "set_timetable",
    "learn": "find_modes",
    "modes list": "modes",
    "site set": 'edit("set_site")',
}

_FLAG = r"--[a-z]+(?:-[a-z]+)*"
_VALUE = r"""(?:'[^']*'|"'")+|(?!--|(?:if|and|or|with)\s)[^\s;]*[^\s;,]"""
_PAIR = rf"({_FLAG}) ({_VALUE})"
_ADVICE = re.compile(rf"\b((?:add|pass|give|choose|such as) )((?:{_PAIR}(?: (?=--))?)+)")
_FURTHER = re.compile(r'(\w+="[^"]*")((?:, \w+)* or [\w-]+)(?=$|[;.])')  # as in: dmy or mdy
_PLACEHOLDER = re.compile(rf"({_FLAG}) (?:NAME|CSV|SECONDS|YYYY-MM-DD)\b")


@cache
def _command() -> Any:
    def gathered(site: SiteOptions, reading: FeedOptions) -> Any:
        return site, reading

    (app := typer.Typer(add_completion=False)).command()(grouped(gathered))
    return typer.main.get_command(app)


def _options() -> dict[str, Any]:
    return {option.name: option for option in _command().params}


def options_of(settings: Mapping[str, object]) -> tuple[SiteOptions, FeedOptions]:
    """Checked as if they had been typed. Neither modewatch.toml nor the environment counts."""
    options, context = _options(), typer.Context(_command())
    values = dict.fromkeys(options)
    for name, value in settings.items():
        if name not in options:
            raise TypeError(f'"{name}" is no setting; the settings are {", ".join(options)}')
        if value is not None:
            typed = value.isoformat("T", "seconds") if isinstance(value, datetime) else str(value)
            try:
                values[name] = options[name].process_value(context, typed)
            except typer.BadParameter as error:
                raise InputError(
                    f"`{name}`: {error.message.removeprefix('Value error, ')}"
                ) from None
    gathered: tuple[SiteOptions, FeedOptions] = context.invoke(_command().callback, **values)
    return gathered


def question(
    *,
    measure: str | None = None,
    zone: str | None = None,
    intersection: object = None,
    corridor: object = None,
    approach: object = None,
    hours: tuple[int, int] | str | None = None,
    working_days: bool = False,
) -> Question:
    """Ids may be numbers, as a frame often has them."""
    ids, ends, names, clock = (
        [*map(str, as_list(given))] for given in (intersection, corridor, approach, hours)
    )
    return Question(measure, zone, ids, ",".join(ends), names, "-".join(clock), working_days)


def when(given: When | None, name: str) -> date | None:
    return None if given is None else typed_date(str(given), f"`{name}`")


def dates(given: object, name: str) -> tuple[date, ...] | None:
    if given is None:
        return None
    if len(ends := as_list(given)) != 2:
        raise InputError(f'`{name}`: give a first and a last day, as ("2026-03-02", "2026-03-15")')
    return tuple(typed_date(str(end), f"`{name}`") for end in ends)


def in_arguments(message: str) -> str:
    """`add --layout wide` becomes `add layout="wide"`. Other programs' flags stay as they are."""
    names = {f"--{name.replace('_', '-')}": name for name in _options()}
    names |= {f"--{flag}": name for flag, name in _RENAMED.items()}

    def advice(match: re.Match[str]) -> str:
        pairs = re.findall(_PAIR, match[2])
        if any(flag not in names for flag, _ in pairs):
            return match[0]
        given = (f"{names[flag]}={_literal(value)}" for flag, value in pairs)
        return match[1] + ", ".join(given) + " " * match[2].endswith(" ")

    def renamed(form: str) -> Any:
        return lambda match: form.format(names[match[1]]) if match[1] in names else match[0]

    message = _ADVICE.sub(advice, _PLACEHOLDER.sub(renamed("{}=..."), message))
    message = _FURTHER.sub(
        lambda m: m[1] + re.sub(r"(?<= )(?!or )[\w-]+", r'"\g<0>"', m[2]), message
    )
    message = re.sub(rf"""(?<![^\s(])({_FLAG})(?![\w.]\w)""", renamed("`{}`"), message)
    for command, function in _COMMANDS.items():
        message = re.sub(f"`(modewatch )?{command}`", f"`{function}`", message)
    return message


def _literal(typed: str) -> str:
    text = "".join(shlex.split(typed)) if typed.startswith("'") else typed
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'


@contextmanager
def speaking_of(paths: Mapping[Path, str]) -> Iterator[None]:
    """Errors name arguments, and what the caller gave in place of these temporary `paths`."""
    try:
        yield
    except InputError as error:
        raise type(error)(_retold(str(error), paths)) from None


def warn(message: str, paths: Mapping[Path, str]) -> None:
    """At the caller's own line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    inside = takewhile(
        lambda name: name.startswith((__package__, "contextlib", "functools")), modules
    )
    warnings.warn(_retold(message, paths), stacklevel=len(list(inside)) + 1)


def _retold(message: str, paths: Mapping[Path, str]) -> str:
    for path, name in paths.items():
        message = message.replace(str(path), name)
    return in_arguments(message)

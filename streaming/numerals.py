"""Numbers as spreadsheets write them: either decimal mark, with or without thousands marks."""

import re
from collections.abc import Callable, Iterable

from .errors import InputError

MISSING_WORDS = frozenset({"", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none", r"\n"})
FLOAT_ID = r"^(\d+)\.0$"  # as pandas writes whole ids in a column that had an empty cell

_NUMERALS = {
    mark: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’ \xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?"  # noqa: RUF001
        rf"|[{mark}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def plain_numeral(text: str, mark: str) -> str | None:
    """The number as `float` reads it, or None if it is no number under this decimal mark.

    >>> plain_numeral("1.234,5", ",")
    '1234.5'
    """
    if text.isascii() and text.replace(mark, "", 1).isdigit():
        return text.replace(mark, ".")
    if not _NUMERALS[mark].fullmatch(text):
        return None
    return re.sub(rf"[^-+\deE{mark}]", "", text.replace("−", "-")).replace(mark, ".")


def decimal_mark(
    texts: Iterable[str],
    *,
    separator: str,
    highest: float,
    place: Callable[[int], str],
    whole: bool = False,
) -> str:
    """The decimal mark of a column: the one that more of its cells need.

    A cell such as 1.234 fits both. If no other cell decides, it is read in the only way that stays
    below `highest`, or that gives a `whole` number where those are expected, or else is refused.
    """
    votes = {".": 0, ",": 0}
    doubtful: list[tuple[float, int, str]] = []
    for index, text in enumerate(texts):
        if "." in text or "," in text:
            marks = [mark for mark in votes if _NUMERALS[mark].fullmatch(text)]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks:
                doubtful.append((float(re.sub(r"\D", "", text)), index, text))
    if any(votes.values()) or not doubtful:
        return max(votes, key=votes.__getitem__)
    grouped, index, text = min(doubtful)
    written, other = (".", ",") if "." in text else (",", ".")
    if separator == "," and written == ".":
        return "."
    if whole:
        return other
    if grouped > highest:
        return written
    if separator == ",":
        return "."
    raise InputError(
        f'{place(index)}: "{text}" could be {grouped:g} or {grouped / 1000:g}; '
        "save the numbers without thousands marks, and with one or two decimals"
    )

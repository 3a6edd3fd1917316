"""Columns that divide a day, as in a table with a row for each detector and day."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ...site import DAY_S

FEWEST_CLOCKS = 4  # fewer times of day in a row are a title's
SLOTS_IN_A_DAY = (24, 48, 72, 96, 144, 288, 480, 720, 1440)

_TIME = r"(\d{1,2})(?::([0-5]\d)(?::00)?)? ?(?:([ap])\.?m\.?)?"
_CLOCK = re.compile(rf"{_TIME}(?: ?(?:[-–]|to) ?{_TIME})?", re.I)
_NUMBERED = re.compile(r"(\D*)(\d{1,4})")
_HALF_S = DAY_S // 2


def clock_slots(header: Sequence[str]) -> dict[int, int]:
    """The second of the day at which each column starts, for names such as 7:15 or 1-2 PM."""
    slots = {}
    for position, cell in enumerate(header):
        if (match := _CLOCK.fullmatch(cell)) and (":" in cell or match[3] or match[6]):
            slots[position] = _second(*match.groups()[:3])
            if match[6] and not match[3]:  # as in 11:00-12:00PM, which starts before noon
                end = _second(*match.groups()[3:])
                slots[position] = (end - (end - slots[position]) % _HALF_S) % DAY_S
    starts = list(slots.values())
    if len(slots) < FEWEST_CLOCKS:
        return {}
    if starts[-1] in (0, DAY_S) and starts[0] == starts[1] - starts[0]:  # named by their ends
        return dict(zip(slots, [0, *starts], strict=False))
    return slots


def is_named_by(cell: str, second: int) -> bool:
    """Whether a column's name is just this time of day, which might be its start or its end."""
    match = _CLOCK.fullmatch(cell)
    return bool(match and not match[4] and _second(*match.groups()[:3]) == second)


def _second(hour: str, minute: str | None, half: str | None) -> int:
    second = 3600 * int(hour) + 60 * int(minute or 0)
    return second % _HALF_S + _HALF_S * (half.lower() == "p") if half else second


def numbered_slots(header: Sequence[str]) -> dict[int, int]:
    """The same for columns that count through the day, such as V00 to V95."""
    if len(header) < SLOTS_IN_A_DAY[0]:
        return {}
    series: dict[str, dict[int, int]] = defaultdict(dict)
    for position, cell in enumerate(header):
        if match := _NUMBERED.fullmatch(cell):
            series[match[1]][position] = int(match[2])
    for numbers in series.values():
        count, first = len(numbers), min(numbers.values())
        whole = sorted(numbers.values()) == list(range(first, first + count))
        if count in SLOTS_IN_A_DAY and first <= 1 and whole:
            return {position: (n - first) * DAY_S // count for position, n in numbers.items()}
    return {}

"""The header of a table with a row for each detector and day, and a column for each interval."""

import re
from collections import defaultdict
from collections.abc import Sequence

DAY_S = 86_400
FEWEST_CLOCKS = 4  # fewer times of day in a row are a title's
SLOTS_IN_A_DAY = (24, 48, 72, 96, 144, 288, 480, 720, 1440)

_CLOCK = re.compile(
    r"(\d{1,2}):([0-5]\d)(?::00)? ?(?:([ap])m)?(?: ?[-–] ?\d{1,2}:\d\d(?::00)? ?(?:[ap]m)?)?", re.I
)
_NUMBERED = re.compile(r"(\D*)(\d{1,4})")


def clock_slots(header: Sequence[str]) -> dict[int, int]:
    """The second of the day at which each column starts, for names such as 7:15."""
    slots = {}
    for position, cell in enumerate(header):
        if ":" in cell and (match := _CLOCK.fullmatch(cell)):
            hour = int(match[1])
            if match[3]:
                hour = hour % 12 + 12 * (match[3].lower() == "p")
            slots[position] = 3600 * hour + 60 * int(match[2])
    starts = list(slots.values())
    if len(slots) < FEWEST_CLOCKS:
        return {}
    if starts[-1] in (0, DAY_S) and starts[0] == starts[1] - starts[0]:  # named by their ends
        return dict(zip(slots, [0, *starts], strict=False))
    return slots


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

"""What a run prints when it ends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from zoneinfo import ZoneInfo

from ..models.modes.transitions import Stay
from ..streaming.outcomes import Outcomes, Rejection
from .terminal import duration, print_table, printable

SHOWN_REJECTIONS = 3


def print_stays(stays: Sequence[Stay], *, start: int, end: int, timezone: str) -> None:
    """The time in each mode between `start` and `end`, under its latest name."""
    first, last = (datetime.fromtimestamp(time, ZoneInfo(timezone)) for time in (start, end))
    print(
        f"Replayed {duration(end - start)}, {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}.\n"
    )
    stays = [stay for stay in stays if stay.end is None or stay.end > start]
    visits, names = Counter(stay.mode for stay in stays), {stay.mode: stay.name for stay in stays}
    time_s: Counter[str] = Counter()
    for stay in stays:
        time_s[stay.mode] += (end if stay.end is None else stay.end) - max(stay.start, start)
    rows = [
        (mode, names[mode], duration(seconds), f"{seconds / (end - start):.0%}", visits[mode])
        for mode, seconds in time_s.most_common()
    ]
    print_table(("Mode", "Name", "Time", "Share", "Visits"), rows)
    print()


def print_outcomes(outcomes: Outcomes, rejections: Sequence[Rejection], skipped: int = 0) -> None:
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in asdict(outcomes).items())
    print(f"Readings: {counts}" + f", {skipped:,} skipped as replayed before" * bool(skipped) + ".")
    if outcomes.rejected:
        for rejection in rejections[:SHOWN_REJECTIONS]:
            print(printable(f"  {rejection.place}: {rejection.reason}"))
        if outcomes.rejected > SHOWN_REJECTIONS:
            print("  `modewatch export rejections` lists more.")

"""Time zones by the rules of the `tzdata` package, whatever the host or a library believes."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    from .arrays import Ints

QUARTER_S = 900  # clocks change only on a quarter of an hour


@cache
def time_zone(name: str) -> ZoneInfo:
    """Raises KeyError if there is none of this name."""
    if name not in files("tzdata").joinpath("zones").read_text("utf-8").split():
        raise KeyError(name)
    with files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


def offsets_ms(times_ms: "Ints", name: str, *, fold: int | None = None) -> "Ints":
    """How far the zone is ahead of UTC at these moments, or with `fold` at these local times.

    Where the clocks change, a fold of 0 gives the offset before, and 1 the offset after.
    """
    import numpy as np  # every command loads this module

    zone = time_zone(name)
    quarters, which = np.unique(times_ms // (1000 * QUARTER_S), return_inverse=True)
    moments = (datetime.fromtimestamp(QUARTER_S * quarter, UTC) for quarter in quarters.tolist())
    local = (
        m.astimezone(zone) if fold is None else m.replace(tzinfo=zone, fold=fold) for m in moments
    )
    return np.array([time.utcoffset() for time in local], "m8[ms]").astype(np.int64)[which]


def local_s(times_s: "Ints", name: str) -> "Ints":
    """Epoch seconds, as a clock in that time zone shows them."""
    return times_s + offsets_ms(1000 * times_s, name) // 1000

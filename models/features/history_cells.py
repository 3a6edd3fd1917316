"""What each column measured in each row of history, and which readings stand behind that.

Rows of moments hold a slow detector's value until its next one, which is what modes need. These
hold the readings alone. So counts add up to what was sent, and a repeat can be told from news.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from ..measures import RULES

PARTS = 6  # of a row, each with a bit. A row has at most six ticks, so each tick has its own
MOST_READINGS = 255  # more are counted as so many
CELL = np.dtype([("value", "<f4"), ("readings", "u1"), ("parts", "u1")])
"""The value is the readings' sum or mean; NaN if there is none, or their detector was faulty."""
_RAW = np.dtype((np.void, CELL.itemsize))

Cells = NDArray[np.void]
Counts = NDArray[np.uint8]


def raw(cells: Cells) -> Cells:
    """The same memory without its fields, which NumPy copies many times as fast."""
    return cells.view(_RAW)


def no_cells(*shape: int) -> Cells:
    cells = np.zeros(shape, CELL)
    cells["value"] = np.nan
    return cells


@dataclass(frozen=True)
class Measured:
    measure: str
    start: Ints  # (row,) epoch seconds, increasing
    span_s: int
    cells: Cells  # (row, column)

    def __getitem__(self, which: slice | Mask | Ints) -> "Measured":
        return Measured(self.measure, self.start[which], self.span_s, self.cells[which])

    def with_rows(self, starts: Ints) -> "Measured":
        """Those that it lacks have no reading."""
        cells = no_cells(len(starts := np.union1d(starts, self.start)), self.cells.shape[1])
        cells[starts.searchsorted(self.start)] = self.cells
        return Measured(self.measure, starts, self.span_s, cells)


def merged(old: Cells, new: Cells, measure: str) -> tuple[Cells, Floats]:
    """Both together with no reading twice, and the share that `new` has in each value.

    A cell that has all the other's readings takes its place. Cells with different ticks are joined.
    """
    added = new["parts"] & ~old["parts"]
    covers = (old["parts"] & ~new["parts"] == 0) & (new["readings"] >= old["readings"])
    cells, share = np.where(covers, raw(new), raw(old)).view(CELL), covers.astype(np.float32)
    if (joined := ~covers & (added != 0)).any():
        was, now = old[joined], new[joined]
        novel = np.bitwise_count(added[joined]) / np.bitwise_count(now["parts"])
        readings = was["readings"] + novel * now["readings"]
        weight = share[joined] = 1 - was["readings"] / readings
        if RULES[measure].fold == "sum":
            both = was["value"] + novel * now["value"]
        else:
            both = was["value"] + weight * (now["value"] - was["value"])
        was["value"] = np.where(np.isnan(both), np.fmax(was["value"], now["value"]), both)
        was["readings"] = np.minimum(readings.round(), MOST_READINGS)
        was["parts"] |= now["parts"]
        cells[joined] = was
    np.copyto(cells["value"], old["value"], where=np.isnan(cells["value"]))
    return cells, share


@dataclass
class Tally:
    """Folds ticks, or rows, into longer rows, keeping the one that is still open between calls."""

    open_start: int = -1
    sums: Floats = field(default_factory=lambda: np.zeros((2, 0), np.float32))
    """Of the sound values, and of their weights."""
    marks: Counts = field(default_factory=lambda: np.zeros((2, 0), np.uint8))
    """The readings, and the parts."""

    def add(
        self, start: Ints, values: Floats, readings: Counts, *, measure: str, span_s: int
    ) -> Measured:
        """Every long row that these touch. The last may come again, with more in it."""
        width = values.shape[1]
        self.sums, self.marks = widen(self.sums, width, 0), widen(self.marks, width, 0)
        within = start % span_s
        opens = np.diff(start - within, prepend=self.open_start) != 0
        self.open_start, starts = int(start[-1] - within[-1]), np.unique(start - within)
        cells = np.empty((len(starts), width), CELL)
        parts = (1 << PARTS * within // span_s).astype(np.uint8)
        ticks = np.ascontiguousarray(values), np.ascontiguousarray(readings), parts, opens
        out = cells["value"], cells["readings"], cells["parts"]
        _tally(*ticks, self.sums, self.marks, RULES[measure].fold == "sum", *out)
        return Measured(measure, starts, span_s, cells)


@compiled(
    "void(f4[:, ::1], u1[:, ::1], u1[::1], b1[::1], f4[:, ::1], u1[:, ::1], b1,"
    " Array(f4, 2, 'A', aligned=False), u1[:, :], u1[:, :])",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _tally(
    values: Floats,
    readings: Counts,
    parts: Counts,
    opens: Mask,
    sums: Floats,
    marks: Counts,
    adds_up: bool,
    value_out: Floats,
    readings_out: Counts,
    parts_out: Counts,
) -> None:
    row, zero = 0, np.float32(0)
    total, weight, count, heard = sums[0], sums[1], marks[0], marks[1]
    for t in range(len(values)):
        if opens[t]:
            sums[:] = 0
            marks[:] = 0
        for a in range(len(total)):
            sound = zero if np.isnan(values[t, a]) else np.float32(readings[t, a])
            total[a] += (values[t, a] if adds_up else sound * values[t, a]) if sound else zero
            weight[a] += sound
        for a in range(len(total)):
            count[a] = min(count[a] + readings[t, a], MOST_READINGS)
            heard[a] |= parts[t] if readings[t, a] else 0
        if t + 1 == len(values) or opens[t + 1]:
            for a in range(len(total)):
                value_out[row, a] = total[a] / (min(weight[a], 1) if adds_up else weight[a])
                readings_out[row, a], parts_out[row, a] = count[a], heard[a]
            row += 1

"""The compiled sums against the same formulas in plain NumPy."""

import numpy as np
import pytest

from modewatch.models.modes.kernels import departures, level_evidence

ROWS, WIDTH = 40, 30


@pytest.mark.parametrize("lost", [0, 0.2])
def test_both_sums_match_their_formulas(lost):
    rng = np.random.default_rng(3)

    def draw(*shape, lost=0):
        values = rng.uniform(0.5, 3, shape).astype("f4")
        return np.where(rng.random(shape) < lost, np.float32("nan"), values)

    columns = np.sort(rng.choice(WIDTH, 12, replace=False)).astype("u4")
    moments, quick, recent = (draw(ROWS, n, WIDTH, lost=lost) for n in (4, 4, 2))
    earlier, unit, axes = draw(ROWS, WIDTH, lost=lost), draw(12), draw(2, 12) - 1.5
    centres, caps, leads = draw(3, 12), draw(3), draw(12) / 3
    level, fast, slow = (array[:, 1, columns] for array in (moments, quick, recent))

    led, loads = level + leads * (fast - slow), draw(3, 2) / 5
    found = level_evidence(moments, quick, recent, columns, centres, axes, loads, leads)
    for x, evidence in zip((level + 0 * led, led), found, strict=True):
        offsets = np.nan_to_num(x[:, None] - centres) @ axes.T
        expected = -0.5 * ((offsets**2).sum(2) - (offsets * loads).sum(2) ** 2)
        assert evidence == pytest.approx(expected / np.isfinite(x).mean(1)[:, None], 1e-3, 1e-4)

    now, then = ((x * unit)[:, None] - centres for x in (fast, earlier[:, columns]))
    within, loads = np.minimum(caps[:, None] / abs(then), 1), draw(3, 12) / 6
    now, then = now * within, then * within + 0 * now  # a column counts only if it has both
    along = [12 * np.nanmean(x * loads, 2) for x in (now, then)]
    expected = 12 * np.nanmean(now * then, 2) - 0.75 * along[0] * along[1]
    found = departures(quick, earlier, columns, unit, centres, loads, caps)
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-3)

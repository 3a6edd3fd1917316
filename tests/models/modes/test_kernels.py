"""The compiled sums against the same formulas in plain NumPy."""

import numpy as np
import pytest

from modewatch.models.modes.kernels import departures, shape_evidence
from modewatch.models.modes.space import EMPTY

ROWS, WIDTH = 40, 30


def length(x, centres, shape_only):
    """(row, centre)"""
    hidden = np.isnan(x) @ (centres**2).T / (centres**2).sum(1)
    padded = np.sqrt(np.nansum(x**2, 1)[:, None] / (1 - hidden) + EMPTY**2 * x.shape[1])
    return padded if shape_only else np.ones_like(padded)


@pytest.mark.parametrize("shape_only", [True, False])
@pytest.mark.parametrize("lost", [0, 0.2])
def test_both_sums_match_their_formulas(shape_only, lost):
    rng = np.random.default_rng(3)

    def draw(*shape, lost=0):
        values = rng.uniform(0.5, 3, shape).astype("f4")
        return np.where(rng.random(shape) < lost, np.float32("nan"), values)

    columns = np.sort(rng.choice(WIDTH, 12, replace=False)).astype("u4")
    moments, quick, recent = (draw(ROWS, n, WIDTH, lost=lost) for n in (4, 4, 2))
    earlier, unit, axes = draw(ROWS, WIDTH, lost=lost), draw(12), draw(2, 12) - 1.5
    centres, caps, levels, tops = draw(3, 12) / 6, draw(3) / 10, draw(4, 12), draw(12)
    weights = centres**2 / (centres**2).sum(1, keepdims=True)
    level, fast, slow = (array[:, 1, columns] for array in (moments, quick, recent))

    led = (level + 0.7 * (fast - slow)) * unit
    offsets = led[:, None] / length(fast * unit, centres, shape_only)[..., None] - centres
    expected = -0.5 * ((np.nan_to_num(offsets) @ axes.T) ** 2).sum(2)
    found = shape_evidence(
        moments, quick, recent, columns, unit, centres, weights, axes, 0.7, shape_only
    )
    assert found == pytest.approx(expected / np.isfinite(led).mean(1)[:, None], rel=1e-3, abs=1e-5)

    eased = unit * (tops / np.maximum(slow, tops) if shape_only else 1)
    now, then = (
        x[:, None] / length(x, centres, shape_only)[..., None] - centres
        for x in (fast * eased, earlier[:, columns] * eased)
    )
    products = now * np.clip(then, -caps[:, None], caps[:, None])
    area = columns, unit, centres, weights, caps, levels, tops
    distances, heavier = departures(quick, recent, earlier, *area, shape_only)
    assert distances**2 == pytest.approx(np.maximum(12 * np.nanmean(products, 2), 0), abs=1e-4)
    assert heavier == pytest.approx(np.nanmean(slow[:, None] - levels, 2) * shape_only, abs=1e-5)

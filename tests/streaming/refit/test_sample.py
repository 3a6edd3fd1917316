import numpy as np
import pytest

from modewatch.models.features.moments import MOMENTS, VALUE, Rows
from modewatch.streaming.refit import sample as pooling


@pytest.mark.parametrize(("cells", "span_s"), [(240, 60), (239, 300), (47, 900), (1, 3600)])
def test_rows_get_longer_until_they_fit_however_they_are_cut(cells, span_s):
    moments = np.random.default_rng(0).random((120, MOMENTS, 2), np.float32)
    rows = Rows(60 * np.arange(120), 60, moments)
    parts = (rows[at : at + 7] for at in range(0, 120, 7))
    pooled = pooling.pooled_values(parts, span_s=60, history_s=7200, width=2, most_cells=cells)
    assert (pooled.span_s, pooled.start.tolist()) == (span_s, list(range(0, 7200, span_s)))
    means = moments[:, VALUE].reshape(-1, span_s // 60, 2).mean(1)
    assert pooled.moments[:, VALUE] == pytest.approx(means, rel=1e-5)

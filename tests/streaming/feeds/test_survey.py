import pytest

from modewatch.streaming.feeds import feed as feed_module
from modewatch.streaming.feeds.survey import survey
from tests.streaming.feeds.samples import HEADER, T0, iso, read, write


@pytest.mark.parametrize("block_cells", [50, 1_000_000])
def test_gaps_and_plain_faults_are_found_and_a_quiet_night_is_none(
    block_cells, tmp_path, monkeypatch
):
    monkeypatch.setattr(feed_module, "BLOCK_CELLS", block_cells)
    detectors = {
        "dead": lambda n: 0,
        "empty": lambda n: "",
        "gone": lambda n: n % 7 if n < 30 else "",
        "quiet": lambda n: 0 if n < 32 else n % 7,
        "slow": lambda n: n % 7 if n % 4 == 0 else "",
        "stuck": lambda n: 37 if 20 <= n < 36 else n % 7,
        "wavering": lambda n: 3600 + 2 * (n % 2),
    }
    ticks = [n for n in range(128) if not 60 <= n < 68]
    rows = [
        f"{iso(900 * n)},A,{name},{value(n)}" for n in ticks for name, value in detectors.items()
    ]
    found, names = survey(read(write(tmp_path / "a.csv", HEADER, *rows))), list(detectors)
    assert found.gaps == [(T0 + 900 * 60, T0 + 900 * 68)]
    assert [(names[column], share) for column, share in found.silent] == [
        ("empty", 1),
        ("gone", 0.75),
    ]
    assert [(names[s.column], s.start_s - T0, s.length_s / 3600) for s in found.stuck] == [
        ("wavering", 0, 32), ("stuck", 18_000, 4), ("dead", 0, 32),
    ]  # fmt: skip

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from modewatch.models.features.history_cells import Tally
from modewatch.models.features.moments import VALUE, Downsampler, tick_rows
from modewatch.models.measures import Measure
from modewatch.streaming.errors import StateError
from modewatch.streaming.store import Store
from modewatch.streaming.store.history import History
from modewatch.streaming.store.measured import MeasuredHistory

DAY_S = 86400


def rows(start, values, tick_s=60):
    values = np.asarray(values, np.float32)
    times = start + tick_s * np.arange(len(values))
    ticks = tick_rows(times, values, before=values[0], tick_s=tick_s, measure=Measure.QUEUE_M)
    return Downsampler(60).add(ticks)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_what_was_committed_is_there(tmp_path):
    with Store.writing(tmp_path) as store:
        store.put("kept", b"1")
        store.commit()
        store.put("lost", b"2")
        with Store.reading(tmp_path) as beside:
            assert (beside.get("kept"), beside.get("lost")) == (b"1", None)
    with Store.reading(tmp_path) as store:
        assert (store.get("kept"), store.get("lost")) == (b"1", None)


def test_a_second_writer_is_refused(tmp_path):
    with Store.writing(tmp_path), pytest.raises(StateError, match="another Modewatch"):
        Store.writing(tmp_path).__enter__()


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        ("PRAGMA user_version = 99", "upgrade"),
        ("PRAGMA application_id = 1", "not Modewatch's"),
        (None, "damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_folder_is_refused_and_left_untouched(tmp_path, harm, message):
    with Store.writing(tmp_path):
        pass
    if harm:
        with closing(sqlite3.connect(tmp_path / "modewatch.db")) as connection:
            connection.execute(harm)
    else:
        (tmp_path / "modewatch.db").write_bytes(b"not a database" * 999)
    before = contents(tmp_path)
    with pytest.raises(StateError, match=message), Store.writing(tmp_path):
        pass
    assert contents(tmp_path) == before


@pytest.mark.parametrize("harm", ["cut short", "a page of zeros", "a garbled library"])
def test_damage_deep_inside_is_refused_before_anything_is_written(modewatch, tmp_path, harm):
    whole = gzip.decompress(Path(__file__).with_name("formats").joinpath("2.db.gz").read_bytes())
    page = 16384
    broken = {
        "cut short": whole[: -3 * page],
        "a page of zeros": whole[:-page] + bytes(page),
        "a garbled library": whole.replace(b'"prototypes"', b'"pr0totypes"'),
    }
    (tmp_path / "modewatch.db").write_bytes(broken[harm])
    done = modewatch("serve", "--state", tmp_path, "--port", 0, status=2, timeout=120)
    assert "is damaged" in done.stderr
    assert (tmp_path / "modewatch.db").read_bytes() == broken[harm]


def test_history_keeps_three_digits_and_merges_approach_by_approach(tmp_path):
    first = rows(0, np.random.default_rng(0).uniform(0, 4000, (12, 2)), tick_s=10)
    with Store.writing(tmp_path) as store:
        history = History(store, 10)
        history.add(first)
        history.add(rows(60, [[np.nan, 7, 9]]))
        stored = history.read([0, 60], np.arange(3)).moments
    np.testing.assert_allclose(stored[0, :, :2], first.moments[0], rtol=3e-3)
    np.testing.assert_allclose(stored[1, VALUE], [first.moments[1, VALUE, 0], 7, 9], rtol=2e-3)
    assert np.isnan(stored[0, :, 2]).all()


def add(store, start, values, *, measure=Measure.COUNT, tick_s=10):
    values = np.asarray(values, np.float32)
    times, seen = start + tick_s * np.arange(len(values)), (~np.isnan(values)).view(np.uint8)
    measured = Tally().add(times, values, seen, measure=measure, span_s=60)
    own = rows(start, values, tick_s) if measure == store.site().measure else None
    MeasuredHistory(store, measure, 10).add(measured, own)


def test_ticks_that_come_apart_are_joined_and_a_repeat_counts_once(tmp_path):
    with Store.writing(tmp_path) as store:
        for measure in (Measure.COUNT, Measure.QUEUE_M):
            for start, values in [(0, [[1], [2]]), (20, [[6]]), (10, [[2]]), (0, [[1], [2]])]:
                add(store, start, values, measure=measure)
        count, queue = (
            MeasuredHistory(store, measure, 10).between(0, 60, 1).cells.item()
            for measure in (Measure.COUNT, Measure.QUEUE_M)
        )
        assert (count, queue) == ((9, 3, 0b111), (pytest.approx(3), 3, 0b111))
        mean = History(store, 10).read([0], np.arange(1)).moments[0, VALUE, 0]
    assert mean == pytest.approx(3, rel=2e-3)


def test_old_history_is_thinned_and_then_dropped_and_counts_still_add_up(tmp_path):
    with Store.writing(tmp_path) as store:
        history, measures = History(store, 10), (Measure.QUEUE_M, Measure.COUNT)
        for measure in measures:
            for day in range(45):
                add(store, day * DAY_S, np.arange(30).repeat(6)[:, None], measure=measure)
            MeasuredHistory(store, measure, 10).trim(keep_days=40, width=1)
        assert history.days() == list(range(10, 45))
        assert history.days(900) == list(range(5, 10))
        thinned = history.read(history.starts(900)[:2], np.arange(1), 900)
        np.testing.assert_allclose(thinned.moments[:, VALUE, 0], [7, 22], rtol=2e-3)

        counts = MeasuredHistory(store, Measure.COUNT, 10)
        add(store, 5 * DAY_S, np.zeros((12, 1)))  # a repeat, long after
        add(store, 5 * DAY_S + 1800, [[4], [5]])
        for _ in range(2):
            assert counts.between(5 * DAY_S, 6 * DAY_S, 1).cells["value"].ravel().tolist() == [
                630,
                1980,
                9,
            ]
            counts.trim(keep_days=40, width=1)

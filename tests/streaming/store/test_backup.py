"""Copies of a state folder."""

import sqlite3
from contextlib import closing

import pytest

from modewatch.streaming.errors import InputError, StorageError
from modewatch.streaming.store import Store
from modewatch.streaming.store.backup import back_up
from tests.streaming.store.test_formats import stored


@pytest.fixture
def running(tmp_path):
    (tmp_path / "copies").mkdir()
    with Store.writing(tmp_path / "state") as store:
        store.put("note", b"first")
        store.commit()
        yield store


def test_each_copy_has_what_was_committed(running, tmp_path):
    for committed, pending in (b"first", b"second"), (b"second", b"third"):
        running.put("note", pending)
        back_up(running.folder, tmp_path / "copies" / "modewatch.db")
        with Store.reading(tmp_path / "copies") as copy:
            assert copy.get("note") == committed
        running.commit()


def test_a_copy_that_fails_leaves_the_last_one(running, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (file := tmp_path / "copies" / "city.db").write_bytes(b"last night's")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StorageError, match="No space left"):
        back_up(running.folder, file)
    assert [one.read_bytes() for one in file.parent.iterdir()] == [b"last night's"]


@pytest.mark.parametrize("name", ["state/modewatch.db", "state/lock", "copies", "nowhere/a.db"])
def test_a_place_that_will_not_do_is_refused(name, running, tmp_path):
    with pytest.raises(InputError):
        back_up(running.folder, tmp_path / name)


def test_an_older_format_is_copied_as_it_is(tmp_path):
    back_up(stored("2", tmp_path / "old"), copy := tmp_path / "copy.db")
    with (
        closing(sqlite3.connect(copy)) as new,
        closing(sqlite3.connect(tmp_path / "old" / "modewatch.db")) as old,
    ):
        assert [*new.iterdump()] == [*old.iterdump()]
        assert new.execute("PRAGMA user_version").fetchone() == (2,)

"""What every reader promises."""

import gzip
import json
import random
from dataclasses import asdict

import pytest

from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.readers import tables
from modewatch.streaming.readers.feeds import spool, sumo
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.readers.tables import delimited, excel, json_records, sumo_xml
from tests.streaming.readers.feeds.forms import FORMS, READINGS
from tests.streaming.readers.feeds.fuzzing import FUZZ_ROUNDS, mutated
from tests.streaming.readers.feeds.samples import cells, read

EXPECTED = {tuple(key): value for *key, value in READINGS}
BINARY = ("parquet", "excel")


@pytest.fixture(params=FORMS)
def writer(request):
    return FORMS[request.param]


def test_every_form_gives_the_readings_that_were_written(writer, tmp_path):
    options = writer(tmp_path / "feed", READINGS)
    feed = read(tmp_path / "feed", **options)
    assert cells(feed) == EXPECTED
    assert (feed.site.tick_s, feed.outcomes) == (3600, Outcomes(accepted=len(READINGS)))
    mapping = options.get("mapping", FeedMapping())
    assert FeedMapping(**json.loads(json.dumps(asdict(mapping)))) == mapping


def test_the_size_of_chunks_changes_nothing(writer, tmp_path, monkeypatch):
    options = writer(tmp_path / "feed", READINGS)
    digest = read(tmp_path / "feed", **options).digest
    monkeypatch.setattr(spool, "WINDOW_ROWS", 7)
    for module in (delimited, sumo_xml):
        monkeypatch.setattr(module, "BLOCK_BYTES", 333)
    for module in (delimited, excel, json_records, tables, sumo):
        monkeypatch.setattr(module, "CHUNK_CELLS", 170)
    feed = read(tmp_path / "feed", **options)
    assert (cells(feed), feed.digest) == (EXPECTED, digest)
    assert feed.outcomes == Outcomes(accepted=len(READINGS))


def test_overlapping_files_in_a_folder_in_any_order_change_nothing(writer, tmp_path):
    late, early = READINGS[80:], READINGS[:120]
    random.Random(0).shuffle(early)
    writer(tmp_path / "a.csv", late)
    options = writer(tmp_path / "b.csv", early)
    if writer.__name__ not in BINARY:
        (tmp_path / "b.csv.gz").write_bytes(gzip.compress((tmp_path / "b.csv").read_bytes()))
        (tmp_path / "b.csv").unlink()
    for stray in ("README.txt", "~$a.xlsx", ".hidden.csv"):
        (tmp_path / stray).write_text("no feed")
    (tmp_path / "outage.csv").touch()
    for path in (tmp_path, tmp_path / "[ab].csv*"):
        feed = read(path, **options)
        assert cells(feed) == EXPECTED
        assert feed.outcomes == Outcomes(accepted=len(READINGS), duplicate=40)


def test_an_error_code_is_rejected_with_its_place(writer, tmp_path):
    rows = [*READINGS[:50], (*READINGS[50][:3], 65535.0), *READINGS[51:]]
    feed = read(tmp_path / "feed", **writer(tmp_path / "feed", rows))
    assert cells(feed) == {k: v for k, v in EXPECTED.items() if k != READINGS[50][:3]}
    assert feed.outcomes == Outcomes(accepted=len(READINGS) - 1, rejected=1)
    assert feed.rejections[0].place.startswith(f"{tmp_path / 'feed'}, ")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_damaged_file_is_read_or_refused_and_never_crashes(writer, tmp_path):
    path = tmp_path / "feed"
    options = writer(path, READINGS[:24])
    sound = path.read_bytes()
    for seed in range(FUZZ_ROUNDS):
        path.write_bytes(mutated(sound, random.Random(seed)))
        try:
            feed = read(path, timezone="Europe/Berlin", **options)
        except InputError as error:
            assert str(error).startswith(str(path))
        else:
            assert sum((outcomes for _, outcomes in feed.blocks()), Outcomes()) == feed.outcomes
            assert feed.digest

"""Input past each limit is refused with its cause, by a process with little memory and time."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import polars as pl
import pytest

from tests.streaming.readers.feeds.samples import HEADER, iso

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CAPPED_READER = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from pathlib import Path
from modewatch.streaming.errors import InputError
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.site import Site
from tests.streaming.readers.feeds.samples import NETWORK
for path in Path(sys.argv[1]).iterdir():
    try:
        read_feed([path], site=Site(), network=NETWORK)
    except InputError as error:
        print(json.dumps([path.name, str(error)]), flush=True)
"""
ROW = f"{iso(0)},A,N,1\n"
ENTITIES = "".join(f'<!ENTITY e{n} "{10 * f"&e{n - 1};"}">' for n in range(1, 12))


def text(content):
    return lambda path: path.write_text(content())


def gzip_bomb(start, piece):
    """Unpacks to 10 GB."""
    member = gzip.compress(piece.encode() * (10**7 // len(piece)))
    return lambda path: path.write_bytes(gzip.compress(start.encode()) + 1000 * member)


def huge_file(path):
    path.write_text(HEADER)
    os.truncate(path, 201 * 10**9)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(40_000_000))


def parquet_bomb(path):
    columns = {name: pl.repeat(1, 9_000_000, dtype=pl.Int8) for name in HEADER.split(",")}
    pl.select(**columns).write_parquet(path, row_group_size=9_000_000)


CASES = {
    "file size": (huge_file, "may hold 200 GB"),
    "pipe": (lambda path: os.mkfifo(path), "pipe or device"),
    "long header": (text(lambda: "x" * 3_000_000), "line 1: a line may have 1,000,000 bytes"),
    "long row": (text(lambda: f"{HEADER}\n{200 * ROW}{'x' * 2_000_000}"), "line 202: a line may"),
    "long JSON line": (text(lambda: '{"a": 1}\n' + "1" * 2_000_000), "line 2: a line may"),
    "columns": (text(lambda: HEADER + 20_000 * ",x"), "20,000 columns"),
    "id": (text(lambda: f"{HEADER}\n{iso(0)},{257 * 'x'},N,1"), "1 to 256 characters"),
    "approaches": (
        text(lambda: HEADER + "".join(f"\n1773644400,A,{n},1" for n in range(500_001))),
        "500,000 approaches",
    ),
    "JSON document": (text(lambda: "[" + "{}," * 22_000_000), "may have 64 MB"),
    "JSON nesting": (text(lambda: "[" * 100_000), "recursion limit"),
    "XML nesting": (text(lambda: "<queue-export>" + "<a>" * 1_000_000), "nest 16 levels"),
    "XML element": (text(lambda: '<queue-export a="' + "x" * 5_000_000), "an element may have"),
    "XML entities": (
        text(lambda: f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><queue-export a="&e11;"/>'),
        "entities is not read",
    ),
    "gzip of rows": (gzip_bomb(f"{HEADER}\n", ROW), "250 times its size"),
    "gzip of blank lines": (gzip_bomb(f"{HEADER}\n", "\n"), "250 times its size"),
    "gzip of one line": (gzip_bomb(f"{HEADER}\n", "x"), "a line may have"),
    "zip": (zip_bomb, "250 times its size"),
    "parquet": (parquet_bomb, "100 rows for each byte"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        make(folder / name)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED_READER, folder],
        capture_output=True,
        cwd=pytestconfig.rootpath,
        env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
    )
    for path in folder.iterdir():
        path.unlink()
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(case, refusals):
    assert CASES[case][1] in refusals[case]

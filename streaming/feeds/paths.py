"""The files that folders and globs stand for."""

import glob
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError

SUFFIXES = (
    ".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".jsonld", ".xml",
)  # fmt: skip
LAST_RESORT = (".txt", ".dat")  # beside other files, these are usually notes


def feed_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. Globs are expanded here too, for shells that do not."""
    if not paths:
        raise InputError("no feed was given; name at least one file")
    files = []
    for path in paths:
        matches = [path]
        if not path.exists() and set("*?[") & set(str(path)):
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            if not matches:
                raise InputError(f"{path}: no file matches; check the path")
        for match in matches:
            files += _inside(match) if match.is_dir() else [match]
    return list(dict.fromkeys(files))


def _inside(folder: Path) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        # Hidden files, and those that Excel and archivers leave behind.
        if not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )
    for suffixes in (SUFFIXES, LAST_RESORT):
        if found := [p for p in files if p.name.lower().removesuffix(".gz").endswith(suffixes)]:
            return found
    raise InputError(f"{folder}: no file in it ends in {', '.join(SUFFIXES)}; name the files")

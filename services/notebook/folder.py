"""The state folder behind a result: the caller's own, or one that lasts as long as the result."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...streaming.readers.feeds import Feed
from ...streaming.store import Store
from ..cli.feed_options import Setup
from .arguments import options_of, speaking_of, warn
from .frames import File, Files


class Read(NamedTuple):
    setup: Setup
    feed: Feed
    path: Path
    """The first that was read."""


class Folder:
    def __init__(self, path: File | None) -> None:
        self.temporary = path is None
        self.path = Path(path or tempfile.mkdtemp(prefix="modewatch-")).expanduser().absolute()
        self.names = {self.path: "the result"} if self.temporary else {}
        if self.temporary:
            weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """A temporary one travels with its content, as to another process."""
        if self.temporary:
            return _unpacked, ({file.name: file.read_bytes() for file in self.path.iterdir()},)
        return Folder, (self.path,)

    @contextmanager
    def store(self) -> Iterator[Store]:
        with speaking_of(self.names), Store.reading(self.path) as store:
            yield store

    @contextmanager
    def read(self, readings: object, settings: Mapping[str, object]) -> Iterator[Read]:
        """With these settings, on top of those that the folder remembers."""
        with Files.temporary() as files:
            paths, settings = files.feeds(readings), files.settings(settings)
            with speaking_of(names := files.names | self.names):
                setup = Setup.of(self.path, *options_of(settings))
                feed = setup.read(paths)
                for doubt in setup.doubts(feed):
                    warn(doubt, names)
                for first in feed.rejections[:1]:
                    count = f"{feed.outcomes.rejected:,}"
                    warn(f"rejected rows: {count} (first {first.place}: {first.reason})", names)
                yield Read(setup, feed, paths[0])


def _unpacked(files: dict[str, bytes]) -> Folder:
    folder = Folder(None)
    for name, content in files.items():
        (folder.path / name).write_bytes(content)
    return folder

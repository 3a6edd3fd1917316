"""The versions of the library. A stored one never changes."""

from ...models.modes.library import Library
from ..packing import pack, unpack
from .database import Store

KEPT_LIBRARIES = 50


def latest_library(store: Store) -> Library | None:
    row = store.sql.execute("SELECT library FROM libraries ORDER BY version DESC").fetchone()
    return unpack(Library, row[0]) if row else None


def save_library(store: Store, library: Library) -> None:
    store.sql.execute("INSERT INTO libraries VALUES (?, ?)", (library.version, pack(library)))
    store.sql.execute(
        "DELETE FROM libraries WHERE version <= ?", (library.version - KEPT_LIBRARIES,)
    )

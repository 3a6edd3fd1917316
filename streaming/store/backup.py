"""A copy of a state folder's database, whether or not a service is running on it."""

import os
import shutil
import sqlite3
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError, StorageError
from .database import DATABASE, LOCK, Store


def back_up(folder: Path, file: Path) -> None:
    """One moment of it, which replaces `file` only once it is whole and on the disk."""
    if file.is_dir() or not file.parent.is_dir():
        raise InputError(f"{file}: name a file in a folder that exists, such as backups/{DATABASE}")
    file = file.resolve()
    own = DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", LOCK
    if file.name in own and (file.parent / LOCK).exists():
        raise InputError(f"{file}: this would replace a state folder's own data; name another file")
    with Store.reading(folder, frozen=False) as store:
        store.sql.execute("PRAGMA query_only = OFF")
        try:
            with TemporaryDirectory(prefix=f".{file.name}-", dir=file.parent) as beside:
                store.sql.execute("VACUUM INTO ?", (str(draft := Path(beside, DATABASE)),))
                shutil.copymode(folder / DATABASE, draft)
                with draft.open("rb+") as copy:
                    os.fsync(copy.fileno())
                draft.replace(file)
        except (OSError, sqlite3.OperationalError) as error:
            raise StorageError(
                f"{file}: cannot write the copy ({getattr(error, 'strerror', error)}); "
                "check the room and the permissions there. An earlier copy is unchanged"
            ) from error

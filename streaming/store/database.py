"""Opening a state folder, and its small entries."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from ..errors import BusyError, StateError, StorageError
from ..network import Network
from ..site import Site
from ..ticks import Approach
from .packing import DamageError, pack, unpack

FORMAT = 2
"""`formats/N.sql` takes a folder from format N − 1 to N."""
APPLICATION_ID = int.from_bytes(b"MODW")
DATABASE, LOCK = "modewatch.db", "lock"
CHECKED_BYTES = 2**30  # about a second's reading
WAIT_S = 30  # for another connection's transaction to end

T = TypeVar("T")


class Store:
    """What is written takes effect at `commit`, all of it or none."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.sql = connection
        self.format = _format(connection)

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / DATABASE).is_file()

    @classmethod
    @contextmanager
    def reading(cls, folder: Path) -> Iterator["Store"]:
        """One consistent view, whether or not an engine is running."""
        if not cls.exists(folder):
            raise StateError(
                f"{folder}: this is no state folder; make one with `modewatch learn` or `replay`"
            )
        with _explained(folder), closing(_connect(folder)) as connection:
            connection.execute("PRAGMA query_only = ON")
            connection.execute("BEGIN")
            _check_format(connection, folder)
            yield cls(folder, connection)

    @classmethod
    @contextmanager
    def writing(cls, folder: Path, *, repeatable: bool = False) -> Iterator["Store"]:
        """As the only writer. Makes the folder if there is none.

        `repeatable` work need not wait for the disk: a power cut only takes it back a few commits.
        """
        if cls.exists(folder):
            with cls.reading(folder) as store:  # refuses a bad one before anything is touched
                _check_pages(store)
        with _explained(folder), ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise StateError(
                    f"{folder}: cannot make the state folder: {error.strerror}; "
                    "choose another --state"
                ) from error
            _lock(stack.enter_context(closing(sqlite3.connect(folder / LOCK, timeout=0))), folder)
            if not cls.exists(folder):
                _create(folder)
            connection = stack.enter_context(closing(_connect(folder)))
            connection.execute(f"PRAGMA synchronous = {'NORMAL' if repeatable else 'FULL'}")
            connection.execute("PRAGMA journal_mode = WAL")  # a copy made by VACUUM INTO is not
            if _format(connection) < FORMAT:
                _upgrade(connection)  # takes effect with the first commit
            yield cls(folder, connection)

    @classmethod
    @contextmanager
    def editing(cls, folder: Path) -> Iterator["Store"]:
        """One short transaction for an operator's decision, even beside a running engine."""
        with cls.reading(folder):
            pass
        with _explained(folder), closing(_connect(folder)) as connection, connection:
            _upgrade(connection)
            yield cls(folder, connection)

    def commit(self) -> None:
        self.sql.commit()

    def get(self, key: str) -> bytes | None:
        row = self.sql.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return bytes(row[0]) if row else None

    def put(self, key: str, value: bytes) -> None:
        self.sql.execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", (key, value))

    def load(self, key: str, kind: type[T]) -> T | None:
        packed = self.get(key)
        return None if packed is None else unpack(kind, packed)

    def save(self, key: str, value: object) -> None:
        self.put(key, pack(value))

    def site(self) -> Site:
        return self.load("site", Site) or Site()

    def network(self) -> Network | None:
        text = self.get("network")
        return None if text is None else Network.from_json(text)

    def approaches(self) -> list[Approach]:
        rows = self.sql.execute("SELECT intersection, name FROM approaches ORDER BY number")
        return [Approach(*row) for row in rows]

    def save_approaches(self, approaches: list[Approach]) -> None:
        """The roster only grows."""
        (known,) = self.sql.execute(
            "SELECT coalesce(max(number) + 1, 0) FROM approaches"
        ).fetchone()
        new = [(number, *approach) for number, approach in enumerate(approaches[known:], known)]
        self.sql.executemany("INSERT INTO approaches VALUES (?, ?, ?)", new)


def _connect(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(folder / DATABASE, timeout=WAIT_S, check_same_thread=False)


def _create(folder: Path) -> None:
    """Under another name first, so that a kill leaves a whole database or none."""
    draft = folder / f"{DATABASE}.new"
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA page_size = 16384")
        _upgrade(connection)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL")
    draft.replace(folder / DATABASE)


def _upgrade(connection: sqlite3.Connection) -> None:
    """Begin a transaction, and in it bring the tables to our format."""
    connection.execute("BEGIN IMMEDIATE")
    for step in range(_format(connection) + 1, FORMAT + 1):
        script = Path(__file__).with_name("formats").joinpath(f"{step}.sql").read_text("utf-8")
        for statement in script.split(";\n"):  # executescript would end the transaction
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {step}")


def _lock(connection: sqlite3.Connection, folder: Path) -> None:
    """SQLite's lock is the operating system's on every platform, so it dies with the process."""
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise BusyError(
            f"{folder}: another Modewatch is using this state folder; "
            "stop it, or choose another --state"
        ) from None


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != APPLICATION_ID:
        raise StateError(f"{folder}: {DATABASE} is not Modewatch's; choose another --state")
    if (version := _format(connection)) > FORMAT:
        raise StateError(
            f"{folder}: its format is {version}, and ours only {FORMAT}; upgrade Modewatch"
        )


def _check_pages(store: Store) -> None:
    """A restart must not wait for a large history to be read: damage there shows when it is met."""
    large = (store.folder / DATABASE).stat().st_size > CHECKED_BYTES
    for table in ("(entries)", "(approaches)", "(libraries)", "(zonings)") if large else ("",):
        if store.sql.execute(f"PRAGMA quick_check{table}").fetchone() != ("ok",):
            raise DamageError("its pages do not fit together")


def _damaged(folder: Path, error: Exception) -> StateError:
    return StateError(f"{folder}: {DATABASE} is damaged ({error}); restore it from a backup")


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    """Turn what is wrong with the disk or the file into a message. Our own faults pass through."""
    try:
        yield
    except DamageError as error:
        raise _damaged(folder, error) from error
    except sqlite3.DatabaseError as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise _damaged(folder, error) from error
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                raise StateError(f"{folder}: {error}; check the folder's permissions") from error
            case sqlite3.SQLITE_BUSY:
                raise BusyError(f"{folder}: it has been busy for {WAIT_S} s; try again") from error
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                raise StorageError(
                    f"{folder}: cannot write ({error}), most likely because the disk is full; "
                    "free some space and start again, and it resumes from its last commit"
                ) from error
        raise

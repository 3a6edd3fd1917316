"""Opening a state folder, and its small entries."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..errors import BusyError, StateError, StorageError
from ..former_ids import Renames
from ..network import Network
from ..site import Site
from ..ticks import Approach, ApproachIndex
from .codec import DamageError, decode, encode
from .migrations import FIRST, FORMAT, format_of, upgrade, view_as_current
from .stored_names import ENTRIES

APPLICATION_ID = int.from_bytes(b"MODW")
DATABASE, LOCK = "modewatch.db", "lock"
CHECKED_BYTES = 2**30  # about a second's reading
IDLE_LOG_BYTES = 2**25  # the write-ahead log shrinks to this once no reader needs it
PIECE_BYTES = 2**16
WAIT_S = 30  # for another connection's transaction to end

T = TypeVar("T")


class Store:
    """What is written takes effect at `commit`, all of it or none."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.sql = connection
        """For the modules of this package alone."""

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / DATABASE).is_file()

    @classmethod
    @contextmanager
    def reading(cls, folder: Path, *, frozen: bool = True) -> Iterator["Store"]:
        """One consistent view, whether or not an engine is running. It changes nothing.

        The write-ahead log grows for as long as a view is `frozen`. So whoever waits for another
        program while reading, as for a pager, must see each query's own moment instead.
        """
        if not cls.exists(folder):
            raise StateError(
                f"{folder}: this is no state folder; make one with `modewatch learn` or `replay`"
            )
        with _explained(folder), closing(_connect(folder)) as connection:
            _check_format(connection, folder)
            view_as_current(connection)
            connection.commit()
            connection.execute("PRAGMA query_only = ON")
            if frozen:
                connection.execute("BEGIN")
            yield cls(folder, connection)

    @classmethod
    @contextmanager
    def writing(
        cls, folder: Path, *, repeatable: bool = False, checked: bool = True
    ) -> Iterator["Store"]:
        """As the only writer. Makes the folder if there is none.

        `repeatable` work need not wait for the disk: a power cut only takes it back a few commits.
        Unless `checked`, damage shows only where it is met.
        """
        if checked and cls.exists(folder):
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
            connection.execute("PRAGMA secure_delete = FAST")  # or some builds write zeros over all
            connection.execute(f"PRAGMA journal_size_limit = {IDLE_LOG_BYTES}")
            if format_of(connection) < FORMAT:
                upgrade(connection)  # takes effect with the first commit
            yield cls(folder, connection)

    @classmethod
    @contextmanager
    def editing(cls, folder: Path) -> Iterator["Store"]:
        """One short transaction for an operator's decision, even beside a running engine."""
        with cls.reading(folder) as store:
            outdated = format_of(store.sql) < FORMAT
        if outdated:  # never under an older version's running service
            with cls.writing(folder) as store:
                store.commit()
        with _explained(folder), closing(_connect(folder)) as connection, connection:
            (store := cls(folder, connection)).begin()
            yield store

    def begin(self) -> None:
        """Keep other writers out from now on, so that what is read next holds until the commit."""
        if not self.sql.in_transaction:
            self.sql.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.sql.commit()

    def roll_back(self) -> None:
        self.sql.rollback()

    def load(self, kind: type[T]) -> T | None:
        """The folder's one thing of this kind, if it has it."""
        encoded = self.get(ENTRIES[kind.__name__])
        return None if encoded is None else decode(kind, encoded)

    def save(self, value: object) -> None:
        self.put(ENTRIES[type(value).__name__], encode(value))

    def has(self, kind: type) -> bool:
        query = "SELECT 1 FROM entries WHERE key = ?"
        return self.sql.execute(query, (ENTRIES[kind.__name__],)).fetchone() is not None

    def drop(self, kind: type) -> None:
        self.sql.execute("DELETE FROM entries WHERE key = ?", (ENTRIES[kind.__name__],))

    def get(self, key: str) -> bytes | None:
        row = self.sql.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return bytes(row[0]) if row else None

    def put(self, key: str, value: bytes) -> None:
        """In pieces, so that a large value is never copied, and only those that differ."""
        self.begin()
        query = "SELECT rowid FROM entries WHERE key = ? AND length(value) = ?"
        blank = "INSERT OR REPLACE INTO entries VALUES (?, zeroblob(?))"
        found = self.sql.execute(query, entry := (key, len(value))).fetchone()
        row = found[0] if found else self.sql.execute(blank, entry).lastrowid or 0
        with self.sql.blobopen("entries", "value", row) as stored:
            for start in range(0, len(value), PIECE_BYTES):
                if stored.read(PIECE_BYTES) != (piece := value[start : start + PIECE_BYTES]):
                    stored.seek(start)
                    stored.write(piece)

    def site(self) -> Site:
        return self.load(Site) or Site()

    def network(self) -> Network | None:
        return self.load(Network)

    def measures(self) -> list[str]:
        """Those that have a column."""
        return [measure for (measure,) in self.sql.execute("SELECT DISTINCT measure FROM columns")]

    def approaches(self, measure: str | None = None) -> list[Approach]:
        """A measure's columns, in order. By default those of the site's own measure."""
        query = "SELECT intersection, name FROM columns WHERE measure = ? ORDER BY number"
        rows = self.sql.execute(query, (measure or self.site().measure,))
        return [Approach(*row) for row in rows]

    def width(self, measure: str) -> int:
        """How many columns a measure has."""
        query = "SELECT coalesce(max(number) + 1, 0) FROM columns WHERE measure = ?"
        return int(self.sql.execute(query, (measure,)).fetchone()[0])

    def former_ids(self) -> Renames:
        return self.load(Renames) or Renames()

    def index(self, measure: str | None = None) -> ApproachIndex:
        """For taking in a measure's ticks, by whichever ids they come."""
        today = partial(self.former_ids().approach, measure=measure or "")
        return ApproachIndex(self.approaches(measure), today)

    def replace_approaches(self, approaches: list[Approach], measure: str) -> None:
        self.sql.execute("DELETE FROM columns WHERE measure = ?", (measure,))
        self.save_approaches(approaches, measure)

    def save_approaches(self, approaches: list[Approach], measure: str) -> None:
        """Those beyond the stored ones."""
        known = self.width(measure)
        new = [(measure, n, *approach) for n, approach in enumerate(approaches[known:], known)]
        self.sql.executemany("INSERT INTO columns VALUES (?, ?, ?, ?)", new)

    def note_feed(self, digest: str) -> bool:
        """Remember that a feed is replayed. Returns whether it is new to this folder."""
        return bool(self.sql.execute("INSERT OR IGNORE INTO feeds VALUES (?)", (digest,)).rowcount)


def _connect(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(folder / DATABASE, timeout=WAIT_S, check_same_thread=False)


def _create(folder: Path) -> None:
    """Under another name first, so that a kill leaves a whole database or none."""
    draft = folder / f"{DATABASE}.new"
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA page_size = 16384")
        upgrade(connection)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL")
    draft.replace(folder / DATABASE)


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


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != APPLICATION_ID:
        raise StateError(f"{folder}: {DATABASE} is not Modewatch's; choose another --state")
    if (version := format_of(connection)) > FORMAT:
        raise StateError(
            f"{folder}: its format is {version}, and ours only {FORMAT}; upgrade Modewatch"
        )
    if version < FIRST:
        raise StateError(f"{folder}: no release wrote its format {version}; choose another --state")


def _check_pages(store: Store) -> None:
    """A restart must not wait for a large history to be read: damage there shows when it is met."""
    large = (store.folder / DATABASE).stat().st_size > CHECKED_BYTES
    for table in ("(entries)", "(columns)", "(libraries)", "(zonings)") if large else ("",):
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

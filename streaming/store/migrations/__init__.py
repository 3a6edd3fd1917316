"""Bringing a folder to today's format. Format 2 is the first that was released.

`2.sql` makes that format from nothing, and each later `N.sql` takes a folder from N − 1 to N. What
SQL cannot move is moved by a module beside it.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from . import from_2

FIRST, FORMAT = 2, 5
_AFTER_SQL = {3: from_2.move_the_rest}


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def upgrade(connection: sqlite3.Connection) -> None:
    """Begin a transaction, and migrate in it."""
    connection.execute("BEGIN IMMEDIATE")
    for step in range(max(format_of(connection) + 1, FIRST), FORMAT + 1):
        for statement in _statements(step):
            connection.execute(statement)
        if move := _AFTER_SQL.get(step):
            move(connection)
        connection.execute(f"PRAGMA user_version = {step}")


def view_as_current(connection: sqlite3.Connection) -> None:
    """Give a reader the newer tables in memory, so that looking at an old folder leaves it old."""
    connection.execute("PRAGMA temp_store = MEMORY")
    for step in range(format_of(connection) + 1, FORMAT + 1):
        for statement in _statements(step):
            connection.execute(statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))


def _statements(step: int) -> Iterator[str]:
    """One at a time, since `executescript` would end the transaction."""
    yield from Path(__file__).with_name(f"{step}.sql").read_text("utf-8").split(";\n")

"""The state folder: one SQLite database, and a lock that admits one writer."""

from .database import Store

__all__ = ["Store"]

"""Recorded feeds: files in, ticks out.

A file of any format opens as tables (`tables`). The header decides a table's layout (`header`),
whose reader yields batches of rows (`layouts`, `sumo`). These wait on disk (`spool`) until every
file has proved sound, and come back in time order (`feed`).
"""

from .feed import Feed
from .reader import read_feed

__all__ = ["Feed", "read_feed"]

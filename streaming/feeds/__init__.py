"""Recorded feeds: files in, ticks out."""

from .feed import Feed
from .reader import read_feed

__all__ = ["Feed", "read_feed"]

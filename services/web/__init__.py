"""The HTTP API and the live page, served from any `Source`."""

from .server import listening

__all__ = ["listening"]

"""The HTTP API and the live page, served from any `Source`."""

from .app import listening

__all__ = ["listening"]

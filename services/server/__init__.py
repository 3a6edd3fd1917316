"""The HTTP API and the live page, served from any `StatusSource`."""

from .app import listening

__all__ = ["listening"]

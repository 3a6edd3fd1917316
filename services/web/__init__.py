"""The HTTP API and the live page, served from any `Source`."""

from .access import check_address
from .server import serving

__all__ = ["check_address", "serving"]

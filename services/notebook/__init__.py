"""The Python API: data frames in, and what the commands give as data frames out."""

from ...streaming.errors import InputError
from .found import Found, find_modes, open_state, replay

__all__ = ["Found", "InputError", "find_modes", "open_state", "replay"]

"""The errors that a user can mend."""


class InputError(Exception):
    """Bad input. The message says where, what, and how to mend it."""


class StateError(InputError):
    """The state folder cannot be used as asked."""


class BusyError(StateError):
    """An engine is running on the state folder."""


class StorageError(Exception):
    """The disk failed. What was committed before is whole."""


class StoppingError(Exception):
    """The service is on its way out, and has not stored what was sent."""

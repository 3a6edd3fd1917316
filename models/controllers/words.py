"""A controller's events in the Indiana enumerations, each as one word: parameter × 256 + code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

GREEN, YELLOW, RED = 1, 8, 10  # begin for the phase that is their parameter
OFF, ON, RESTORED, FAULTS = 81, 82, 83, (84, 85, 86, 87, 88)  # of a detector channel
PATTERN = 131  # the coordination plan changes
OTHER = 255  # only shows that the controller is logging


def words(parameters: NDArray[Any], codes: NDArray[Any]) -> NDArray[np.int64]:
    known = (codes >= 0) & (codes < OTHER) & (parameters >= 0) & (parameters < 65536)
    return np.where(known, 256 * np.floor(parameters) + codes, OTHER).astype(np.int64)

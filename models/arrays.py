"""The array types that the mathematics passes around, without loading a compiler."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]


def widen(array: NDArray[Any], width: int, fill: float) -> NDArray[Any]:
    """The array with its last axis filled up to `width`."""
    if array.shape[-1] == width:
        return array
    wider = np.full((*array.shape[:-1], width), fill, array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider

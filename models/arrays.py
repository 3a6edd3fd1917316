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


def shares(counts: Floats) -> Floats:
    """Each row divided by its sum. A row of zeros stays so."""
    result: Floats = counts / np.maximum(counts.sum(-1, keepdims=True), 1e-300)
    return result


def runs(values: Ints | Mask) -> list[tuple[int, int]]:
    """The first and the stop of each run of equal values."""
    first = np.flatnonzero(np.r_[True, values[1:] != values[:-1]]).tolist() if len(values) else []
    return list(zip(first, [*first[1:], len(values)], strict=False))

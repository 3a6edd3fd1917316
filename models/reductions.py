"""Means, quantiles and projections of large arrays, compiled or in threads."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from .arrays import Floats, Ints
from .compiled import compiled


def mean_seen(values: Floats) -> Floats:
    """The mean along the first axis, leaving out NaN. It is NaN only where all are."""
    mean: Floats = mean_between(values, np.array([0]), np.array([len(values)]))[0]
    return mean


def filled(values: Floats) -> Floats:
    """With each column's mean where it has NaN."""
    return np.where(np.isnan(values), np.nan_to_num(mean_seen(values)), values)


def mean_between(values: Floats, first: Ints, stop: Ints, order: Ints | None = None) -> Floats:
    """As `mean_seen`, of each slice `first[i]:stop[i]` of the first axis, taken in some `order`."""
    shape, order = values.shape[1:], np.arange(len(values)) if order is None else order
    flat = np.ascontiguousarray(values, np.float32).reshape(len(values), math.prod(shape))
    means = _means(flat, order, first.astype(np.int64), stop.astype(np.int64))
    return means.reshape(len(first), *shape)


def mean_by(values: Floats, labels: Ints) -> Floats:
    """As `mean_seen`, of the rows with each label from 0."""
    order = np.argsort(labels, kind="stable")
    bounds = labels.searchsorted(np.arange(labels.max() + 2), sorter=order)
    return mean_between(values, bounds[:-1], bounds[1:], order)


def quantile_seen(values: Floats, share: float) -> Floats:
    """Of each column, leaving out NaN. NumPy's own takes the columns one by one."""
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(0)  # NaN sorts last
    return np.take_along_axis(ordered, (share * count).astype(np.int64)[None], 0).ravel()


def principal_axes(rows: Floats, most: int) -> Floats:
    """The leading right singular vectors (axis, column), from the smaller matrix of products."""
    from scipy.linalg import eigh  # tracking alone need not load it

    size, wide = min(rows.shape), len(rows) < rows.shape[1]
    products, leading = rows @ rows.T if wide else rows.T @ rows, (max(size - most, 0), size - 1)
    vectors = eigh(products, subset_by_index=leading, check_finite=False)[1][:, ::-1]
    axes: Floats = (np.linalg.qr(rows.T @ vectors)[0] if wide else vectors).T
    return axes


def project(rows: Floats, axes: Floats) -> Floats:
    """`rows @ axes.T`, with each row's result the same to the bit however many rows come with it.

    BLAS gives no such promise, and events must not depend on how a feed was chunked.
    """
    return _project(np.ascontiguousarray(rows, np.float32), np.ascontiguousarray(axes, np.float32))


@compiled("f4[:, ::1](f4[:, ::1], f4[:, ::1])", cache=True, nogil=True, fastmath={"reassoc"})
def _project(rows: Floats, axes: Floats) -> Floats:
    result = np.empty((len(rows), len(axes)), np.float32)
    for t in range(len(rows)):
        for d in range(len(axes)):
            total = np.float32(0)
            for a in range(rows.shape[1]):
                total += rows[t, a] * axes[d, a]
            result[t, d] = total
    return result


@compiled(
    "f4[:, ::1](f4[:, ::1], i8[::1], i8[::1], i8[::1])", cache=True, nogil=True, error_model="numpy"
)
def _means(values: Floats, order: Ints, first: Ints, stop: Ints) -> Floats:
    means = np.empty((len(first), values.shape[1]), np.float32)
    for i in range(len(first)):
        total, count = np.zeros(values.shape[1]), np.zeros(values.shape[1])
        for t in order[first[i] : stop[i]]:
            for a in range(len(total)):
                seen = not np.isnan(values[t, a])
                total[a] += values[t, a] if seen else 0.0
                count[a] += seen
        for a in range(len(total)):
            means[i, a] = total[a] / count[a]
    return means


Task = TypeVar("Task")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """The results in order, so never dependent on the threads, which NUMBA_NUM_THREADS limits."""
    import numba

    tasks = list(tasks)
    threads = min(len(tasks), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))

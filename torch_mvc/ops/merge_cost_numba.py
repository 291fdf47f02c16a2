"""`merge_costs` as one float32 loop for the CPU, vectorised across clusters and restarts.

Where an entry x is small beside every cluster's sum S, as most are in dense data, the term needs
neither a division nor a logarithm. With r = x/S it is  x [log x − log S − P(±r)],  where P is the
smooth part, the minus is for the sample's own cluster, and log S and 1/S come from tables.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
import torch
from numpy import float32, int32
from torch import Tensor

from torch_mvc.ops import merge_cost
from torch_mvc.ops.sparse import CompressedRows

TINY = float32(merge_cost.TINY)
SMOOTH = tuple(map(float32, merge_cost.SMOOTH_PART))
SMALL_RATIO = float32(0.25)
NEAR_ZERO = tuple(
    map(float32, merge_cost.polynomial(merge_cost.smooth_part, -0.25, 0.25, degree=5))
)
LOG1P = tuple(map(float32, merge_cost.polynomial(np.log1p, 0.5**0.5 - 1, 2**0.5 - 1, degree=7)))
LOG_2 = float32(np.log(2))
SQRT_HALF_BITS = float32(0.5**0.5).view(int32)
POOL = threading.Lock()  # not every threading layer of Numba can serve two callers at once
Arrays = tuple[np.ndarray, ...]
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nnan", "ninf", "nsz"}, "error_model": "numpy"}


def numba_merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    costs = torch.zeros_like(own)
    tables = sums.amin(1), torch.empty_like(sums), torch.empty_like(sums)
    tensors = rows.starts, rows.columns, rows.values, weights, sums, own, *tables, costs
    arrays = tuple(tensor.contiguous().numpy() for tensor in tensors)
    if torch.get_num_threads() == 1:  # no pool is started, so the process stays safe to fork
        _serial(arrays)
    else:
        with _threads_of_torch():
            _parallel(arrays)
    return costs


@contextmanager
def _threads_of_torch() -> Iterator[None]:
    """Run Numba on as many threads as torch uses, and leave both settings as they were."""
    with POOL:
        threads, before = torch.get_num_threads(), numba.get_num_threads()
        if torch.get_num_threads() != threads:  # starting Numba's pool resets OpenMP's count
            torch.set_num_threads(threads)
        numba.set_num_threads(min(threads, before))
        try:
            yield
        finally:
            numba.set_num_threads(before)


@numba.njit(inline="always", **OPTIONS)
def _horner(coefficients: tuple[float32, ...], x: float32) -> float32:
    value = coefficients[-1]
    for power in range(len(coefficients) - 2, -1, -1):
        value = value * x + coefficients[power]
    return value


@numba.njit(inline="always", **OPTIONS)
def _log(x: float32) -> float32:
    """The logarithm from x's exponent and mantissa. This vectorises; a call to libm does not."""
    bits = float32(x).view(int32)
    exponent = int32(int32(bits - SQRT_HALF_BITS) >> 23)
    mantissa = int32(bits - (exponent << 23)).view(float32)
    return float32(exponent) * LOG_2 + _horner(LOG1P, mantissa - float32(1))


@numba.njit(**OPTIONS)
def _tabulate(column: int | np.int64, arrays: Arrays) -> None:
    """1/S, and log S relative to the column's least sum, which keeps it small and precise."""
    sums, _, least, inverses, logs, _ = arrays[4:]
    if least[column] > TINY:
        for cluster in range(sums.shape[1]):
            inverses[column, cluster] = inverse = float32(1) / sums[column, cluster]
            logs[column, cluster] = _log(least[column] * inverse)


@numba.njit(**OPTIONS)
def _accumulate(row: int | np.int64, arrays: Arrays) -> None:
    starts, columns, values, weights, sums, own, least, inverses, logs, costs = arrays
    for entry in range(starts[row], starts[row + 1]):
        x, column = max(values[entry], TINY), np.uint64(columns[entry])
        mass, bound = weights[column] * x, least[column]
        if x < SMALL_RATIO * bound:
            log_x = _log(x / bound)
            for cluster in range(costs.shape[1]):
                ratio = (x - own[row, cluster] * (x + x)) * inverses[column, cluster]
                term = log_x + logs[column, cluster] - _horner(NEAR_ZERO, ratio)
                costs[row, cluster] += mass * term
        else:
            weight = weights[column]
            for cluster in range(costs.shape[1]):
                s = max(sums[column, cluster] - own[row, cluster] * x, TINY)
                low = min(s, x)
                ratio = low / max(s, x)
                costs[row, cluster] += weight * low * (_log(ratio) - _horner(SMOOTH, ratio))


@numba.njit(nogil=True, cache=True, **OPTIONS)
def _serial(arrays: Arrays) -> None:
    for column in range(len(arrays[3])):
        _tabulate(column, arrays)
    for row in range(len(arrays[-1])):
        _accumulate(row, arrays)


@numba.njit(parallel=True, cache=True, **OPTIONS)
def _parallel(arrays: Arrays) -> None:
    for column in numba.prange(len(arrays[3])):
        _tabulate(np.int64(column), arrays)
    for row in numba.prange(len(arrays[-1])):
        _accumulate(np.int64(row), arrays)

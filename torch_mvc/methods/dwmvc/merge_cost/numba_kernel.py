"""`merge_costs` as one float32 loop for the CPU, vectorised across clusters and restarts.

Where an entry x is small beside every cluster's sum S, as most are in dense data, the term needs
neither a division nor a logarithm. With r = x/S it is  x [log x − log S − P(±r)],  where P is the
smooth part, the minus is for the sample's own cluster, and log S and 1/S come from tables.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
import numpy as np
import torch
from numpy import float32, int32
from torch import Tensor

from torch_mvc.methods.dwmvc.merge_cost import formula
from torch_mvc.ops.sparse import CompressedRows

TINY = float32(formula.TINY)
SMOOTH = tuple(map(float32, formula.SMOOTH_PART))
SMALL_RATIO = float32(0.25)
NEAR_ZERO = tuple(map(float32, formula.polynomial(formula.smooth_part, -0.25, 0.25, degree=5)))
LOG1P = tuple(map(float32, formula.polynomial(np.log1p, 0.5**0.5 - 1, 2**0.5 - 1, degree=7)))
LOG_2 = float32(np.log(2))
SQRT_HALF_BITS = float32(0.5**0.5).view(int32)
POOL = threading.Lock()  # not every threading layer of Numba can serve two callers at once
Arrays = tuple[np.ndarray, ...]
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nnan", "ninf", "nsz"}, "error_model": "numpy"}


def numba_merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    costs = torch.empty_like(own)
    # Tables pay only if each column has several entries. Without them, no entry counts as small.
    shape = sums.shape if len(rows.values) > 4 * len(sums) else (0, sums.shape[1])
    tables = torch.zeros_like(weights), sums.new_empty(shape), sums.new_empty(shape)
    indices = rows.starts.int(), rows.columns.int()  # one signature, so one compilation
    tensors = *indices, rows.values, weights, sums, own, *tables, costs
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
    bits = sums[column].view(int32)  # they order as the sums do, and their minimum vectorises
    lowest = bits[0]
    for cluster in range(len(bits)):
        lowest = min(lowest, bits[cluster])
    least[column] = int32(lowest).view(float32)
    if least[column] > TINY:
        for cluster in range(sums.shape[1]):
            inverses[column, cluster] = inverse = float32(1) / sums[column, cluster]
            logs[column, cluster] = _log(least[column] * inverse)


@numba.njit(inline="always", **OPTIONS)
def _small_term(x: float32, inverse: float32, log: float32, sign: float32) -> float32:
    return log - _horner(NEAR_ZERO, x * sign * inverse)


@numba.njit(inline="always", **OPTIONS)
def _any_term(x: float32, total: float32, own: float32) -> float32:
    s = max(total - own * x, TINY)
    low = min(s, x)
    ratio = low / max(s, x)
    return low * (_log(ratio) - _horner(SMOOTH, ratio))


@numba.njit(**OPTIONS)
def _accumulate(row: int | np.int64, arrays: Arrays) -> None:
    """Entries are sorted into the small and the rest, and then taken several at a time."""
    starts, columns, values, weights, sums, owners, least, inverses, logs, costs = arrays
    n_entries, width = starts[row + 1] - starts[row], costs.shape[1]
    # Row 0 has the small entries and row 1 the rest. Spare places have no weight.
    c, floors = np.zeros((2, n_entries + 4), np.uint32), np.empty(n_entries + 1, float32)
    n_small = n_rest = np.uint64(0)
    x, w = np.full(c.shape, TINY), np.zeros(c.shape, float32)
    for entry in range(starts[row], starts[row + 1]):
        column, value = np.uint32(columns[entry]), max(values[entry], TINY)
        kind = np.uint32(value >= SMALL_RATIO * least[column])
        slot = n_rest if kind else n_small
        c[kind, slot], x[kind, slot], w[kind, slot] = column, value, weights[column]
        floors[n_small] = least[column]
        n_small, n_rest = n_small + np.uint64(1 - kind), n_rest + np.uint64(kind)
    counts = np.int64(n_small), np.int64(n_rest)
    c[0, counts[0] :] = c[0, 0]  # a column that has tables

    total, own = np.zeros(width, float32), owners[row].copy()
    sign, shared = float32(1) - own - own, 0.0
    small, small_weights = x[0], w[0]
    for i in range(counts[0]):  # apart from the sum, so that it vectorises
        small_weights[i] *= small[i]
        floors[i] = small_weights[i] * _log(small[i] / floors[i])
    for i in range(counts[0]):
        shared += floors[i]
    for i in range(0, counts[0], 4):
        c0, c1, c2, c3 = c[0, i], c[0, i + 1], c[0, i + 2], c[0, i + 3]
        x0, x1, x2, x3 = x[0, i], x[0, i + 1], x[0, i + 2], x[0, i + 3]
        w0, w1, w2, w3 = w[0, i], w[0, i + 1], w[0, i + 2], w[0, i + 3]
        for t in range(width):
            total[t] += (
                w0 * _small_term(x0, inverses[c0, t], logs[c0, t], sign[t])
                + w1 * _small_term(x1, inverses[c1, t], logs[c1, t], sign[t])
                + w2 * _small_term(x2, inverses[c2, t], logs[c2, t], sign[t])
                + w3 * _small_term(x3, inverses[c3, t], logs[c3, t], sign[t])
            )
    for i in range(0, counts[1], 2):
        c0, c1, x0, x1, w0, w1 = c[1, i], c[1, i + 1], x[1, i], x[1, i + 1], w[1, i], w[1, i + 1]
        for t in range(width):
            first, second = _any_term(x0, sums[c0, t], own[t]), _any_term(x1, sums[c1, t], own[t])
            total[t] += w0 * first + w1 * second
    for t in range(width):
        costs[row, t] = total[t] + shared


@numba.njit(nogil=True, **OPTIONS)
def _serial(arrays: Arrays) -> None:
    for column in range(len(arrays[-2])):
        _tabulate(column, arrays)
    for row in range(len(arrays[-1])):
        _accumulate(row, arrays)


@numba.njit(parallel=True, **OPTIONS)
def _parallel(arrays: Arrays) -> None:
    for column in numba.prange(len(arrays[-2])):
        _tabulate(np.int64(column), arrays)
    for row in numba.prange(len(arrays[-1])):
        _accumulate(np.int64(row), arrays)


with suppress(RuntimeError):  # where no folder is writable, each process compiles for itself
    _serial.enable_caching()
    _parallel.enable_caching()

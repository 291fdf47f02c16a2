"""`merge_costs` as one float32 loop for the CPU, vectorised across clusters and restarts."""

from concurrent.futures import ThreadPoolExecutor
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
LOG1P = tuple(map(float32, merge_cost.polynomial(np.log1p, 0.5**0.5 - 1, 2**0.5 - 1, degree=7)))
LOG_2 = float32(np.log(2))
SQRT_HALF_BITS = float32(0.5**0.5).view(int32)
# Below this many terms, starting a thread costs more than it saves.
TERMS_PER_THREAD = 2**20
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nnan", "ninf", "nsz"}, "error_model": "numpy"}


def numba_merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    costs = torch.zeros_like(own)
    tensors = rows.starts, rows.columns, rows.values, weights, sums, own, costs
    arrays = [tensor.contiguous().numpy() for tensor in tensors]
    n_terms = len(rows.values) * sums.shape[1]
    threads = max(1, min(torch.get_num_threads(), n_terms // TERMS_PER_THREAD))
    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(_accumulate, first, threads, *arrays) for first in range(1, threads)]
        _accumulate(0, threads, *arrays)
        for other in others:
            other.result()
    return costs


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


@numba.njit(nogil=True, cache=True, **OPTIONS)
def _accumulate(
    first: int,
    stride: int,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    own: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Add the terms of every `stride`-th row, from `first`, to `costs`."""
    for row in range(first, len(costs), stride):
        for entry in range(starts[row], starts[row + 1]):
            x, column = max(values[entry], TINY), np.uint64(columns[entry])
            weight = weights[column]
            for cluster in range(costs.shape[1]):
                s = max(sums[column, cluster] - own[row, cluster] * x, TINY)
                low = min(s, x)
                ratio = low / max(s, x)
                costs[row, cluster] += weight * low * (_log(ratio) - _horner(SMOOTH, ratio))

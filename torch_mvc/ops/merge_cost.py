"""The cost of merging samples into clusters: the hot operation of sequential IB.

With φ(s) = s log s, a sample's row x, a cluster's sums S and column weights w, it is

    Σ_j w_j [φ(x_j) + φ(S_j) − φ(S_j + x_j)].

Only a row's non-zeros contribute. As written, the terms cancel badly when clusters are large.
With a the smaller of x_j and S_j, and r its ratio to the larger, each equals

    a [log r − (1 + r) log1p(r) / r],

which does not cancel. The second part is smooth on [0, 1], so the kernels use a polynomial for it.
"""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.sparse import CompressedRows


def polynomial(
    function: Callable[[np.ndarray], np.ndarray], low: float, high: float, degree: int
) -> list[float]:
    """Coefficients, from the constant up, of a near-best approximation on [low, high]."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, (low, high))
    return np.real(series.convert(kind=np.polynomial.Polynomial).coef).tolist()


def smooth_part(r: np.ndarray) -> np.ndarray:
    return (1 + r) * np.log1p(r) / r


SMOOTH_PART = polynomial(smooth_part, 0, 1, degree=6)
LANES = 8  # the kernels read this many clusters at a time
TINY = 1e-25  # stands in for 0, and keeps every ratio a normal float32


def merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    """The cost of each sample against each cluster, of however many restarts: (samples, clusters).

    rows: (samples, columns), not negative. weights: (columns,).
    sums: (columns, clusters), padded so that `clusters` is a multiple of LANES.
    own: (samples, clusters), 1 where the sample is in the cluster and is first drawn out, else 0.
    """
    if sums.shape[1] % LANES:
        raise ValueError(f"The number of clusters must be padded to a multiple of {LANES}.")
    # Each kernel's compiler is slow to import, so it is loaded on first use.
    if sums.dtype == torch.float32 and not sums.is_cuda:
        from torch_mvc.ops.merge_cost_numba import numba_merge_costs

        return numba_merge_costs(rows, sums, weights, own)
    if sums.dtype == torch.float32 and _has_triton(sums.device):
        from torch_mvc.ops.merge_cost_triton import triton_merge_costs

        return triton_merge_costs(rows, sums, weights, own)
    return torch_merge_costs(rows, sums, weights, own)


def torch_merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    """`merge_costs` in plain torch, for any device and precision."""
    costs, owners = torch.zeros_like(own), rows.owners()
    for part in row_blocks(len(owners), 16 * sums.shape[1], sums.device):
        columns, x = rows.columns[part], rows.values[part, None].clamp_min(TINY)
        s = sums[columns].sub_(own[owners[part]].mul_(x)).clamp_min_(TINY)
        low = torch.minimum(s, x)
        ratio = low / torch.maximum(s, x)
        terms = ratio.log().sub_(ratio.log1p().div_(ratio).mul_(1 + ratio)).mul_(low)
        # Row by row, add up the terms times their columns' weights.
        first, last = owners[part][[0, -1]].tolist()
        entries = torch.arange(len(columns), device=sums.device)
        adder = CompressedRows(owners[part] - first, entries, weights[columns], last + 1 - first)
        costs[first : last + 1] += adder @ terms
    return costs


@cache
def _has_triton(device: torch.device) -> bool:
    return find_spec("triton") is not None and torch.cuda.get_device_capability(device) >= (7, 0)

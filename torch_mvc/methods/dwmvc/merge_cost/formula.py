"""The cost of merging samples into clusters: the hot operation of sequential IB.

With φ(s) = s log s, a sample's row x, a cluster's sums S and column weights w, it is

    Σ_j w_j [φ(x_j) + φ(S_j) − φ(S_j + x_j)].

Only a row's non-zeros contribute. As written, the terms cancel badly when clusters are large.
With a the smaller of x_j and S_j, and r its ratio to the larger, each equals

    a [log r − (1 + r) log1p(r) / r],

which does not cancel. The second part is smooth on [0, 1], so the kernels use a polynomial for it.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torch_mvc.ops.blocks import even_slices
from torch_mvc.ops.sparse import CompressedRows
from torch_mvc.ops.tuning import tuning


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


def torch_merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    """`merge_costs` in plain torch, for any device and precision."""
    costs, owners = torch.zeros_like(own), rows.owners()
    most = max(1, tuning(sums.device).elementwise_elements // sums.shape[1])
    parts = even_slices(len(owners), most)
    # The first and last row of every part, fetched together so that the host waits only once.
    spans = owners[[end for part in parts for end in (part.start, part.stop - 1)]].tolist()
    for part, first, last in zip(parts, spans[::2], spans[1::2], strict=True):
        columns, x = rows.columns[part], rows.values[part, None].clamp_min(TINY)
        s = sums[columns].sub_(own[owners[part]].mul_(x)).clamp_min_(TINY)
        low = torch.minimum(s, x)
        ratio = low / s.clamp_min_(x)
        smooth = torch.log1p(ratio, out=s).div_(ratio).mul_(1 + ratio)
        terms = ratio.log_().sub_(smooth).mul_(low)
        # Row by row, add up the terms times their columns' weights.
        entries = torch.arange(len(columns), device=sums.device)
        adder = CompressedRows(owners[part] - first, entries, weights[columns], last + 1 - first)
        costs[first : last + 1] += adder @ terms
    return costs

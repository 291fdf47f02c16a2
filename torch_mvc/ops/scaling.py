"""Putting samples on a common scale."""

import torch
from torch import Tensor

from torch_mvc.ops.sparse import coo_matrix, group_sums

# Unit rows with less total variance than this differ too little to be told apart.
MIN_VARIANCE = 0.01


def unit_rows(view: Tensor, dtype: torch.dtype) -> Tensor:
    """Scale each row of a dense or COO matrix to length 1. A row of zeros stays as it is."""
    # Dividing by the largest entry first keeps the squares from overflowing or vanishing.
    tiny = torch.finfo(view.dtype).tiny
    if not view.is_sparse:
        peak = torch.maximum(view.amax(1, keepdim=True), -view.amin(1, keepdim=True))
        scaled = (view / peak.clamp_min(tiny)).to(dtype)
        length = scaled.norm(dim=1, keepdim=True)
        return scaled.div_(length.where(length > 0, 1))
    rows, values = view.indices()[0], view.values()
    peak = values.new_full((len(view),), tiny).scatter_reduce(0, rows, values.abs(), "amax")
    scaled = (values / peak[rows]).double()
    length = group_sums(rows, scaled.square(), len(view)).sqrt()
    scaled /= length.where(length > 0, 1)[rows]
    return coo_matrix(view.indices(), scaled.to(dtype), view.shape, is_coalesced=True)


def squared_lengths(view: Tensor) -> Tensor:
    """‖x_i‖² for each row of a dense or COO matrix."""
    if view.is_sparse:
        return group_sums(view.indices()[0], view.values().square(), len(view))
    return view.norm(dim=1).square()


def total_variance(view: Tensor) -> Tensor:
    """The variance of unit rows, summed over the columns. Rows of zeros take no part."""
    if view.is_sparse:
        total = group_sums(view.indices()[1], view.values(), view.shape[1])
    else:
        total = view.sum(0)
    return 1 - (total / squared_lengths(view).count_nonzero().clamp_min(1)).square().sum()


def unit_samples(view: Tensor, dtype: torch.dtype) -> Tensor:
    """`unit_rows`, but centred first if a large common offset makes all rows point the same way.

    Readings such as 1013 ± 5 would otherwise all become one sample. Rows of zeros take no part.
    A view of one feature, of which only the sign would be left, is bent into an arc of two.
    """
    if view.shape[1] == 1:
        feature = view.to_dense().double()
        feature = feature - feature.median()
        return unit_rows(torch.cat([feature, feature.abs().mean().expand_as(feature)], 1), dtype)
    scaled = unit_rows(view, dtype)
    if total_variance(scaled) >= MIN_VARIANCE:
        return scaled
    view = view.to_dense()
    nonzero = view.any(1, keepdim=True)
    rows = view[nonzero[:, 0]]
    if (rows == rows[0]).all():
        return scaled
    return unit_rows((view - rows.mean(0)) * nonzero, dtype)

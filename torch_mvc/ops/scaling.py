"""Putting samples on a common scale."""

import torch
from torch import Tensor

from torch_mvc.ops.sparse import coo_matrix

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
    length = scaled.new_zeros(len(view)).index_add(0, rows, scaled.square()).sqrt()
    scaled /= length.where(length > 0, 1)[rows]
    return coo_matrix(view.indices(), scaled.to(dtype), view.shape)


def unit_samples(view: Tensor, dtype: torch.dtype) -> Tensor:
    """`unit_rows`, but centred first if a large common offset makes all rows point the same way.

    Readings such as 1013 ± 5 would otherwise all become one sample. Rows of zeros take no part.
    """
    scaled = unit_rows(view, dtype)
    n_nonzero = (scaled.values() if scaled.is_sparse else scaled.norm(dim=1)).square().sum()
    mean = scaled.sum(0).to_dense() / n_nonzero
    if not 1 - mean.square().sum() < MIN_VARIANCE:
        return scaled
    view = view.to_dense()
    nonzero = view.any(1, keepdim=True)
    rows = view[nonzero[:, 0]]
    if (rows == rows[0]).all():
        return scaled
    return unit_rows((view - rows.mean(0)) * nonzero, dtype)

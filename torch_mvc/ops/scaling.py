"""Putting samples on a common scale."""

import torch
from torch import Tensor
from torch.nn.functional import pad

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


def unit_samples(view: Tensor, present: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor | None]:
    """`unit_rows`, but centred first if a large common offset makes all rows point the same way.

    Readings such as 1013 ± 5 would otherwise all become one sample. Rows of zeros take no part.
    A view of one feature, of which only the sign would be left, is bent into an arc of two.

    present: (n,), who has the view. Also returns the centre, for `unit_about` on new samples.
    """
    if view.shape[1] == 1:
        feature = view.to_dense()[present].double()
        median = feature.median()
        centre = torch.stack([median, -(feature - median).abs().mean()])
        return unit_about(centre, view, present, dtype), centre
    scaled = unit_rows(view, dtype)
    if total_variance(scaled) >= MIN_VARIANCE or not squared_lengths(scaled).any():
        return scaled, None
    view = view.to_dense()
    rows = view[view.any(1)]
    if (rows == rows[0]).all():
        return scaled, None
    centre = rows.mean(0)
    return unit_about(centre, view, present, dtype), centre


def unit_about(centre: Tensor | None, view: Tensor, present: Tensor, dtype: torch.dtype) -> Tensor:
    """Scale samples as `unit_samples` did when it returned `centre`."""
    if centre is None:
        return unit_rows(view, dtype)
    view = view.to_dense()
    if view.shape[1] == 1:
        return unit_rows((pad(view.double(), (0, 1)) - centre) * present[:, None], dtype)
    return unit_rows((view - centre) * view.any(1, keepdim=True), dtype)


def variance(view: Tensor, n_present: Tensor) -> Tensor:
    """The variance of `n_present` rows, summed over the columns. Any other rows are zeros."""
    if view.is_sparse:
        total = group_sums(view.indices()[1], view.values(), view.shape[1])
    else:
        total = view.sum(0)
    return squared_lengths(view).sum() / n_present - (total / n_present).square().sum()


def total_variance(view: Tensor) -> Tensor:
    """The `variance` of the rows that are not all zeros."""
    return variance(view, squared_lengths(view).count_nonzero().clamp_min(1))


def column_counts(view: Tensor) -> Tensor:
    """The non-zeros in each column of a dense or COO matrix, in its dtype."""
    if view.is_sparse:
        return group_sums(view.indices()[1], view.values().sign().abs(), view.shape[1])
    return view.count_nonzero(0).to(view.dtype)


def inverse_document_frequency(view: Tensor, n_present: Tensor) -> Tensor:
    """1 + log((1 + n) / (1 + non-zeros)) for each column. A column without zeros gets 1."""
    return ((1 + n_present) / (1 + column_counts(view))).log() + 1


def scale_columns(view: Tensor, weights: Tensor) -> Tensor:
    if not view.is_sparse:
        return view * weights
    values = view.values() * weights[view.indices()[1]]
    return coo_matrix(view.indices(), values, view.shape, is_coalesced=True)

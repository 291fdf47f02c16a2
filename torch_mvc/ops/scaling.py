"""Lengths, variances and the scaling of rows and columns, for dense and COO matrices alike."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from torch_mvc.ops.blocks import by_blocks, cached_blocks
from torch_mvc.ops.sparse import coo_matrix, group_sums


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


def variance(view: Tensor, n_present: Tensor) -> Tensor:
    """The variance of `n_present` rows, summed over the columns. Any other rows are zeros."""
    mean = column_totals(view) / n_present
    return squared_lengths(view).sum() / n_present - mean.square().sum()


def total_variance(view: Tensor) -> Tensor:
    """The `variance` of the rows that are not all zeros."""
    return variance(view, squared_lengths(view).count_nonzero().clamp_min(1))


def column_counts(view: Tensor) -> Tensor:
    """The non-zeros in each column of a dense or COO matrix, in its dtype."""
    if view.is_sparse:
        return group_sums(view.indices()[1], view.values().sign().abs(), view.shape[1])
    counts = view.new_zeros(view.shape[1])
    for rows in cached_blocks(len(view), view.shape[1], view.device):
        counts += view[rows].sign().abs_().sum(0)  # ten times faster than count_nonzero
    return counts


def inverse_document_frequency(view: Tensor, n_present: Tensor) -> Tensor:
    """1 + log((1 + n) / (1 + non-zeros)) for each column. A column without zeros gets 1."""
    return ((1 + n_present) / (1 + column_counts(view))).log() + 1


def log_lengths(view: Tensor) -> Tensor:
    """log ‖x_i‖ in float64, for a dense or COO matrix of any magnitude. It is −inf for zeros."""
    values = view.values() if view.is_sparse else view
    peak = float(torch.maximum(values.max(), -values.min())) if values.numel() else 0
    if not peak:
        return values.new_full((len(view),), -torch.inf, dtype=torch.float64)
    squares = by_blocks(lambda rows: squared_lengths(map_entries(lambda x: x / peak, rows)), view)
    return squares.double().log() / 2 + math.log(peak)


def filled_part(view: Tensor) -> tuple[Tensor, Tensor]:
    """The columns that are mostly not 0, and their dense values, leaving out rows of zeros.

    Centring these columns adds few entries to a sparse matrix.
    """
    used = log_lengths(view).isfinite()
    columns = (2 * column_counts(view) > used.sum()).nonzero()[:, 0]
    return columns, view.index_select(1, columns).to_dense()[used]


def shift_rows(view: Tensor, rows: Tensor, centre: Tensor) -> Tensor:
    """Subtract `centre` from the rows in a mask. A COO matrix stays one if most of it is zeros."""
    if not view.is_sparse or 2 * centre.count_nonzero() > len(centre):
        return (view.to_dense() - centre) * rows[:, None]
    added = torch.cartesian_prod(rows.nonzero()[:, 0], centre.nonzero()[:, 0]).T
    indices, values = torch.cat([view.indices(), added], 1), [view.values(), -centre[added[1]]]
    return coo_matrix(indices, torch.cat(values), view.shape)


def scale_columns(view: Tensor, weights: Tensor) -> Tensor:
    if not view.is_sparse:
        return view * weights
    values = view.values() * weights[view.indices()[1]]
    return coo_matrix(view.indices(), values, view.shape, is_coalesced=True)


def scale_rows(view: Tensor, weights: Tensor) -> Tensor:
    if not view.is_sparse:
        return view * weights[:, None]
    values = view.values() * weights[view.indices()[0]]
    return coo_matrix(view.indices(), values, view.shape, is_coalesced=True)


def row_totals(view: Tensor) -> Tensor:
    if view.is_sparse:
        return group_sums(view.indices()[0], view.values(), len(view))
    return view.sum(1)


def column_totals(view: Tensor) -> Tensor:
    if view.is_sparse:
        return group_sums(view.indices()[1], view.values(), view.shape[1])
    return view.sum(0)


def map_entries(function: Callable[[Tensor], Tensor], view: Tensor) -> Tensor:
    """Apply to a dense or COO matrix a function that keeps 0 at 0."""
    if view.is_sparse:
        return coo_matrix(view.indices(), function(view.values()), view.shape, is_coalesced=True)
    return function(view)

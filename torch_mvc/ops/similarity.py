"""Gaussian similarities exp(−‖x_i − x_j‖² / 2σ²) between unit-length samples.

A row of zeros is similar to nothing. Both forms return a COO matrix with a column for each sample
of `view`, and a row for each of those or, if they are given, for each of the `queries`.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from torch_mvc.ops.gram import gram_blocks
from torch_mvc.ops.scaling import squared_lengths, total_variance
from torch_mvc.ops.selection import top_columns
from torch_mvc.ops.sparse import coo_matrix

# Squared distances that differ by less than this are equal but for rounding.
TIE = 1e-5
SCALE_NEIGHBOUR = 7


def dense_similarity(view: Tensor, sigma: float | None, queries: Tensor | None = None) -> Tensor:
    """Between all pairs. By default σ² is a tenth of the mean squared distance."""
    mean_distance = 2 * float(total_variance(view))
    variance = max(mean_distance / 10, TIE) if sigma is None else sigma**2
    cosines = torch.cat([block for _, block in _cosines(view, queries, itself=1)])
    distances = 2 - 2 * cosines
    return distances.masked_fill_(distances < TIE, 0).div_(-2 * variance).exp_().to_sparse_coo()


def neighbour_similarity(
    view: Tensor, sigma: float | None, n_neighbors: int, queries: Tensor | None = None
) -> Tensor:
    """From each sample to its nearest others. By default its σ is half its distance to the 7th.

    Samples that tie for the last place are all left out, so the order of the rows has no say.
    """
    n_samples = len(view)
    count = min(max(n_neighbors + 1, SCALE_NEIGHBOUR), n_samples)
    shape = n_samples if queries is None else len(queries), count
    cosines = torch.empty(shape, dtype=view.dtype, device=view.device)
    columns = torch.empty(shape, dtype=torch.int64, device=view.device)
    for block_rows, block in _cosines(view, queries, itself=-torch.inf):
        columns[block_rows] = top_columns(block, count)
        cosines[block_rows] = block.gather(1, columns[block_rows])
    distances, order = (2 - 2 * cosines).relu_().sort()
    columns = columns.gather(1, order)

    kept = distances < distances[:, min(n_neighbors, count - 1), None] - TIE
    scale = distances[:, :SCALE_NEIGHBOUR].nan_to_num(posinf=0).amax(1, keepdim=True)
    variance = (scale / 4).clamp_min(TIE) if sigma is None else sigma**2
    values = (distances / (-2 * variance)).exp_()
    rows, slots = (kept & (values > 0)).nonzero(as_tuple=True)
    indices = torch.stack([rows, columns[rows, slots]])
    return coo_matrix(indices, values[rows, slots], (len(values), n_samples))


def _cosines(view: Tensor, queries: Tensor | None, itself: float) -> Iterator[tuple[slice, Tensor]]:
    """Blocks of rows of ⟨x_i, x_j⟩, with `itself` for i = j and −∞ for rows of zeros."""
    absent, absent_queries = (
        torch.where(squared_lengths(each) > 0, 0, -torch.inf).to(view.dtype)
        for each in (view, view if queries is None else queries)
    )
    any_absent = bool(absent.any() | absent_queries.any())
    for rows, block in gram_blocks(view, queries):
        if queries is None:
            block.diagonal(rows.start).fill_(itself)
        yield rows, block.add_(absent).add_(absent_queries[rows, None]) if any_absent else block

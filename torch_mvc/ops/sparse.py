"""Sparse matrices: COO to build and inspect, compressed rows to multiply."""

import warnings
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from torch_mvc.ops.tuning import tuning

DENSE_SHARE = 0.4  # with a higher share of non-zeros, a dense matrix multiplies faster


def coo_matrix(
    indices: Tensor, values: Tensor, shape: Sequence[int], is_coalesced: bool = False
) -> Tensor:
    """A coalesced COO matrix from (2, nnz) indices. Repeated entries add up.

    is_coalesced: the entries are distinct and in row-major order already, which saves a sort.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse invariant checks")
        matrix = torch.sparse_coo_tensor(
            indices, values, tuple(shape), device=values.device, is_coalesced=is_coalesced
        )
    return matrix.coalesce()


def group_sums(groups: Tensor, values: Tensor, n_groups: int) -> Tensor:
    """The sum of the values in each group, added in the same order in every run."""
    sums = values.new_zeros(n_groups)
    if tuning(values.device).sorted_sums:
        return sums.index_put_((groups,), values, accumulate=True)
    return sums.index_add_(0, groups, values)


class CompressedRows:
    """A sparse matrix in CSR form, built from entries that are sorted by row."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, n_rows: int) -> None:
        ends = torch.arange(n_rows + 1, dtype=rows.dtype, device=rows.device)
        self.starts = torch.searchsorted(rows.contiguous(), ends).to(columns.dtype)
        self.columns, self.values = columns, values

    @classmethod
    def from_coo(cls, matrix: Tensor) -> "CompressedRows":
        matrix = matrix.coalesce()
        rows, columns = matrix.indices()
        return cls(rows, columns, matrix.values(), len(matrix))

    @classmethod
    def of_equal_rows(cls, columns: Tensor, values: Tensor) -> "CompressedRows":
        """From (n, width) columns and values. A row may have a column more than once."""
        rows = torch.arange(len(columns), dtype=columns.dtype, device=columns.device)
        rows = rows[:, None].expand_as(columns).flatten()
        return cls(rows, columns.flatten(), values.flatten(), len(columns))

    def take(self, rows: Tensor) -> "CompressedRows":
        """These rows, in any order."""
        firsts = self.starts[rows]
        lengths = self.starts[rows + 1] - firsts
        owners = torch.repeat_interleave(lengths)
        shifts = firsts - (lengths.cumsum(0) - lengths)
        entries = shifts.index_select(0, owners) + torch.arange(len(owners), device=rows.device)
        columns, values = (each.index_select(0, entries) for each in (self.columns, self.values))
        return CompressedRows(owners, columns, values, len(rows))

    def owners(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.starts.diff().long(), output_size=len(self.values))

    def __matmul__(self, block: Tensor) -> Tensor:
        if self._pieces is None:
            return _sum_rows(block, self.columns, self.starts, self.values)
        starts, first_pieces = self._pieces
        partial_sums = _sum_rows(block, self.columns, starts, self.values)
        numbers = torch.arange(len(partial_sums), dtype=starts.dtype, device=starts.device)
        return _sum_rows(partial_sums, numbers, first_pieces)

    @cached_property
    def _pieces(self) -> tuple[Tensor, Tensor] | None:
        """If a row is too long: where short pieces of the rows start, and each row's first one."""
        limit, n_entries = tuning(self.starts.device).longest_row, len(self.values)
        if limit is None or n_entries <= limit:
            return None
        # The mean length settles most cases without waiting for the device.
        if n_entries <= limit * (len(self.starts) - 1) and self.starts.diff().max() <= limit:
            return None
        cuts = torch.arange(0, n_entries, limit, dtype=self.starts.dtype, device=self.starts.device)
        rows = torch.arange(len(self.starts), dtype=cuts.dtype, device=cuts.device)
        earlier_cuts = -(-self.starts // limit)
        return torch.cat([self.starts, cuts]).sort().values, rows + earlier_cuts


def _sum_rows(block: Tensor, rows: Tensor, starts: Tensor, weights: Tensor | None = None) -> Tensor:
    """Weighted sums of runs of `block[rows]`. This is torch's fastest CSR product on a CPU."""
    return embedding_bag(
        rows,
        block.contiguous(),
        starts,
        mode="sum",
        per_sample_weights=weights,
        include_last_offset=True,
    )


def group_totals(groups: Tensor, points: Tensor, n_groups: int) -> tuple[Tensor, Tensor]:
    """The sum of the (n, d) points in each group, and their number. groups: (..., n).

    Atomic additions would differ from run to run, so the terms are sorted by group.
    """
    ordered, order = groups.flatten().int().sort(stable=True)
    members = CompressedRows(ordered, order % len(points), points.new_ones(len(order)), n_groups)
    return members @ points, members.starts.diff()


def group_means(groups: Tensor, points: Tensor, n_groups: int) -> Tensor:
    """The mean of the dense or COO (n, d) points in each group, or zeros for one that has none."""
    if points.is_sparse:
        (rows, columns), width = points.indices(), points.shape[1]
        sums = group_sums(groups[rows] * width + columns, points.values(), n_groups * width)
        sums, counts = sums.view(n_groups, width), groups.bincount(minlength=n_groups)
    else:
        sums, counts = group_totals(groups, points, n_groups)
    return sums / counts.clamp_min(1)[:, None]


def transposed(matrix: Tensor) -> Tensor:
    """Of a dense or coalesced COO matrix. Sorting 32-bit columns is faster than `coalesce`."""
    if not matrix.is_sparse:
        return matrix.T
    rows, columns = matrix.indices()
    order = (columns.int() if matrix.shape[1] < 2**31 else columns).argsort(stable=True)
    indices = torch.stack([columns.index_select(0, order), rows.index_select(0, order)])
    values = matrix.values().index_select(0, order)
    return coo_matrix(indices, values, matrix.shape[::-1], is_coalesced=True)


def for_products(matrix: Tensor) -> Tensor | CompressedRows:
    """A dense or COO matrix in the form in which `matrix @ block` is fastest."""
    return CompressedRows.from_coo(matrix) if matrix.is_sparse else matrix


def entries_for_products(
    rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]
) -> Tensor | CompressedRows:
    """`for_products` from distinct entries sorted by row: dense where they fill enough of it."""
    if len(values) < DENSE_SHARE * shape[0] * shape[1]:
        return CompressedRows(rows, columns, values, shape[0])
    return values.new_zeros(shape).index_put_((rows, columns), values)


def sparse_if_faster(matrix: Tensor) -> Tensor:
    """Text often arrives as a dense matrix of zeros, which only a GPU multiplies quickly."""
    share = tuning(matrix.device).sparse_share
    if matrix.is_sparse or not share:
        return matrix
    sample = matrix[:: 1 + len(matrix) // 64]
    return matrix.to_sparse() if sample.count_nonzero() < share * sample.numel() else matrix


def in_layout_of(matrix: Tensor, model: Tensor) -> Tensor:
    """`matrix` as COO if `model` is, and else dense."""
    return matrix.to_sparse_coo() if model.is_sparse else matrix.to_dense()


def take_rows(matrix: Tensor, rows: Tensor) -> Tensor:
    """Distinct rows, in ascending order, of a dense or COO matrix."""
    return _take(matrix, rows, 0)


def slice_rows(matrix: Tensor, rows: slice) -> Tensor:
    """matrix[rows] of a dense or COO matrix, at a cost that does not grow with its other rows."""
    if not matrix.is_sparse:
        return matrix[rows]
    indices = matrix.indices()
    first, end = torch.searchsorted(
        indices[0], indices.new_tensor([rows.start, rows.stop])
    ).tolist()
    indices = torch.stack([indices[0, first:end] - rows.start, indices[1, first:end]])
    shape = rows.stop - rows.start, matrix.shape[1]
    return coo_matrix(indices, matrix.values()[first:end], shape, is_coalesced=True)


def take_columns(matrix: Tensor, columns: Tensor) -> Tensor:
    """Distinct columns, in ascending order, of a dense or COO matrix."""
    return _take(matrix, columns, 1)


def _take(matrix: Tensor, chosen: Tensor, dim: int) -> Tensor:
    if not matrix.is_sparse:
        return matrix.index_select(dim, chosen)
    numbers = chosen.new_full((matrix.shape[dim],), -1)
    numbers[chosen] = torch.arange(len(chosen), device=chosen.device)
    indices, shape = matrix.indices().clone(), list(matrix.shape)
    indices[dim], shape[dim] = numbers[indices[dim]], len(chosen)
    kept = indices[dim] >= 0
    return coo_matrix(indices[:, kept], matrix.values()[kept], shape, is_coalesced=True)


def count_entries(matrix: Tensor) -> int:
    """The non-zeros of a dense matrix, or the stored entries of a COO one."""
    return len(matrix.values()) if matrix.is_sparse else int(matrix.count_nonzero())


def side_by_side(matrices: list[Tensor]) -> Tensor:
    """Join the columns of dense or COO matrices. The result is COO if any of them is."""
    if not any(matrix.is_sparse for matrix in matrices):
        return torch.cat(matrices, 1)
    dtype = torch.float64 if any(m.dtype == torch.float64 for m in matrices) else torch.float32
    return torch.cat([matrix.to(dtype).to_sparse_coo() for matrix in matrices], 1).coalesce()

"""Sparse matrices: COO to build and inspect, compressed rows to multiply."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def coo_matrix(indices: Tensor, values: Tensor, shape: Sequence[int]) -> Tensor:
    """A coalesced COO matrix from (2, nnz) indices. Repeated entries add up."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse invariant checks")
        return torch.sparse_coo_tensor(indices, values, tuple(shape)).coalesce()


class CompressedRows:
    """A sparse matrix that can only multiply a dense one: `matrix @ block`."""

    def __init__(self, matrix: Tensor) -> None:
        matrix = matrix.coalesce()
        rows, self.columns = matrix.indices()
        self.starts = torch.searchsorted(rows, torch.arange(len(matrix), device=rows.device))
        self.values = matrix.values()

    def __matmul__(self, block: Tensor) -> Tensor:
        # A weighted sum of looked-up rows is a CSR product, and torch's fastest one on a CPU.
        return embedding_bag(
            self.columns,
            block.contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.values,
        )


def for_products(matrix: Tensor) -> Tensor | CompressedRows:
    """A dense or COO matrix in the form in which `matrix @ block` is fastest."""
    return CompressedRows(matrix) if matrix.is_sparse else matrix

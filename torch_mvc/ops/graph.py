"""Products with a row-stochastic affinity matrix Z, held dense while that is faster."""

from functools import cached_property

import scipy.sparse
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from torch_mvc.ops.linalg import add_to_diagonal_
from torch_mvc.ops.sparse import CompressedRows, coo_matrix, for_products, group_sums, transposed
from torch_mvc.ops.tuning import tuning

MAX_DENSE_RESULT = 2048  # users get a graph of up to this many samples as a dense matrix
REGION_STEPS = 2
BYTES_PER_LINK = 150  # of a sparse Z, with its transpose, its Laplacian and the Z before it


class LocalRows:
    """A square COO matrix, multiplied in an order in which consecutive rows share their columns.

    The rows of the other factor then stay in the cache. The result is the same to the last bit.
    """

    def __init__(self, matrix: Tensor) -> None:
        rows = CompressedRows.from_coo(matrix)
        # Samples that reach the same lowest number within a few steps lie close together.
        owners, regions = rows.owners(), torch.arange(len(matrix), device=matrix.device)
        for _ in range(REGION_STEPS):
            regions = regions.scatter_reduce(
                0, owners, regions.index_select(0, rows.columns), "amin"
            )
        order = regions.argsort(stable=True)
        self._rows, self._places = rows.take(order), order.argsort()

    def __matmul__(self, block: Tensor) -> Tensor:
        return (self._rows @ block).index_select(0, self._places)


def for_many_products(matrix: Tensor) -> Tensor | CompressedRows | LocalRows:
    """`for_products` of a graph's matrix."""
    is_large = matrix.is_sparse and len(matrix) > tuning(matrix.device).cached_samples
    return LocalRows(matrix) if is_large else for_products(matrix)


class Graph:
    """An (n, n) affinity matrix, dense or COO."""

    def __init__(self, affinity: Tensor) -> None:
        self.affinity, self.n_samples = affinity, len(affinity)
        self.is_dense = not affinity.is_sparse
        self.weights = affinity if self.is_dense else affinity.values()

    @classmethod
    def from_sparse(cls, affinity: Tensor) -> "Graph":
        """From a COO matrix, which is made dense if that is faster."""
        is_small = len(affinity) <= tuning(affinity.device).dense_samples
        return cls(affinity.to_dense() if is_small else affinity)

    def matrix(self) -> Tensor:
        """Z for users, dense if it is small or was given so, else COO."""
        if self.n_samples <= MAX_DENSE_RESULT:
            return self.affinity.to_dense()
        return self.affinity

    @cached_property
    def _transpose(self) -> Tensor:
        return transposed(self.affinity)

    @cached_property
    def _forward(self) -> Tensor | CompressedRows | LocalRows:
        return for_many_products(self.affinity)

    @cached_property
    def _backward(self) -> Tensor | CompressedRows | LocalRows:
        return for_many_products(self._transpose)

    @cached_property
    def degrees(self) -> Tensor:
        """Row sums of (Z + Zᵀ)/2, as an (n, 1) column."""
        ones = self.weights.new_ones(self.n_samples, 1)
        return (for_products(self.affinity) @ ones + for_products(self._transpose) @ ones) / 2

    @cached_property
    def laplacian(self) -> Tensor:
        """L = diag(degrees) − (Z + Zᵀ)/2, dense or COO."""
        off_diagonal = (self.affinity + self._transpose) * -0.5
        if self.is_dense:
            return add_to_diagonal_(off_diagonal, self.degrees[:, 0])
        loops = torch.arange(self.n_samples, device=self.weights.device).expand(2, -1)
        diagonal = coo_matrix(loops, self.degrees[:, 0], self.affinity.shape)
        return off_diagonal + diagonal

    @cached_property
    def normalised_laplacian(self) -> Tensor:
        """D^(−1/2) L D^(−1/2), dense or COO."""
        scale = self.degrees[:, 0].rsqrt()
        if self.is_dense:
            return self.laplacian * scale * scale[:, None]
        laplacian = self.laplacian.coalesce()
        rows, columns = laplacian.indices()
        values = laplacian.values() * (scale[rows] * scale[columns])
        return coo_matrix(laplacian.indices(), values, laplacian.shape, is_coalesced=True)

    def neighbour_means(self, points: Tensor) -> Tensor:
        """Z points, as if Z had no diagonal and its rows still summed to 1."""
        if self.is_dense:
            loops = self.affinity.diagonal()[:, None]
        else:
            rows, columns = self.affinity.indices()
            loops = group_sums(rows, self.weights * (rows == columns), self.n_samples)[:, None]
        return points - self.residual(points) / (1 - loops).clamp_min(1e-3)

    def residual(self, points: Tensor) -> Tensor:
        """(I − Z) points: what the graph fails to reconstruct."""
        return points - self._forward @ points

    def residual_gradient(self, points: Tensor) -> Tensor:
        """(I − Z)ᵀ(I − Z) points: half the gradient of ‖points − Z points‖²."""
        residual = self.residual(points)
        return residual.sub_(self._backward @ residual)


def components(affinity: Tensor) -> tuple[int, Tensor]:
    """The number of connected components of a dense or COO graph, and that of each sample."""
    links = affinity.to_sparse_coo().indices().cpu().numpy()
    matrix = scipy.sparse.coo_array((links[0] >= 0, links), affinity.shape)
    count, labels = connected_components(matrix, directed=False)
    return count, torch.from_numpy(labels).to(affinity.device, torch.int64)

"""The samples that a sample may be linked to: all others, or its nearest neighbours.

A graph is an (n, w) matrix of weights on these w candidates. Both kinds turn a view into the
directions x_j − x_i of `simplex.qp`, in at most w dimensions, by one factorisation. A Cholesky
factor needs full rank, so a wide view gets `jitter` added to the diagonal of its Gram matrix.
That adds exactly jitter (1 + ‖z‖²) to each squared error, which the caller takes off again.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from torch_mvc.ops.blocks import cached_blocks, concatenated, row_blocks
from torch_mvc.ops.gram import gram_blocks, gram_matrix, squared_distances
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.linalg import add_to_diagonal_, pick_rows
from torch_mvc.ops.neighbours import Links
from torch_mvc.ops.simplex.directions import (
    Directions,
    OwnDirections,
    SharedDirections,
    differences,
)
from torch_mvc.ops.sparse import CompressedRows

LOOKUP_COST = 256  # multiplications that take as long as looking up one inner product
SORT_COST = 300  # and as long as sorting one entry of a sparse view


@dataclass(frozen=True)
class Factor:
    """One view's directions: (n, d) points that all rows share, or (n, w, d) for each its own."""

    matrix: Tensor
    jitter: float

    def blocks(self, scale: float) -> Iterator[tuple[slice, Directions]]:
        """Blocks of rows with their directions times `scale`."""
        n_rows, device = len(self.matrix), self.matrix.device
        if self.matrix.ndim == 3:
            for rows in row_blocks(n_rows, self.matrix[0].numel(), device):
                yield rows, OwnDirections(self.matrix[rows] * scale)
        else:
            points = self.matrix * scale
            for rows in row_blocks(n_rows, 8 * n_rows, device):
                yield rows, SharedDirections(points, points[rows])


class AllSamples:
    """Column j is sample j. A sample is among its own candidates, but is never allowed."""

    def __init__(self, n_samples: int, device: torch.device) -> None:
        self.others = ~torch.eye(n_samples, dtype=torch.bool, device=device)

    def allowed(self, present: Tensor) -> Tensor:
        """The (n, w) links that a view can carry, given the (n,) samples that have it."""
        return self.others & present & present[:, None]

    def squared_distances(self, points: Tensor) -> Tensor:
        return squared_distances(points)

    def graph(self, weights: Tensor) -> Graph:
        return Graph(weights)

    def dense(self, weights: Tensor) -> Tensor:
        """From (n, w) to (n, n). `pick` goes back."""
        return weights

    def pick(self, matrix: Tensor) -> Tensor:
        return matrix

    def factor(self, view: Tensor, jitter: float) -> Factor:
        if view.shape[1] <= len(view):
            points, jitter = view.to_dense(), 0
        else:
            gram = add_to_diagonal_(gram_matrix(view).double(), jitter)
            points = torch.linalg.cholesky_ex(gram).L.to(view.dtype)
        return Factor((points - points.mean(0)).contiguous(), jitter)


class Neighbours:
    """Row i belongs to sample `rows[i]`, and its candidates are the samples `columns[i]`."""

    def __init__(self, rows: Tensor, columns: Tensor, in_reach: Tensor | bool = True) -> None:
        """in_reach: (n, w), false for a candidate that is never allowed."""
        self.rows, self.columns, self.in_reach = rows, columns, in_reach

    def allowed(self, present: Tensor) -> Tensor:
        return present[self.columns] & present[self.rows, None] & self.in_reach

    def squared_distances(self, points: Tensor) -> Tensor:
        return concatenated(
            (block.square_().sum(2) for _, block in self._differences(points)), len(self.rows)
        )

    def graph(self, weights: Tensor) -> Graph:
        return Graph.from_sparse(Links(self.columns, weights).matrix())

    def dense(self, weights: Tensor) -> Tensor:
        return weights.new_zeros(len(weights), len(weights)).scatter_(1, self.columns, weights)

    def pick(self, matrix: Tensor) -> Tensor:
        return matrix.gather(1, self.columns)

    def factor(self, view: Tensor, jitter: float) -> Factor:
        n_rows, width = self.columns.shape
        if view.shape[1] <= width:
            view = view.to_dense()
            return Factor(differences(view, view[self.rows], self.columns), 0)
        factors = torch.empty(n_rows, width, width, dtype=view.dtype, device=view.device)
        for rows, grams in self._grams(view):
            factors[rows] = torch.linalg.cholesky_ex(add_to_diagonal_(grams + jitter, jitter).mT).L
        return Factor(factors, jitter)

    def _grams(self, view: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """Blocks of rows with the Gram matrices of their directions."""
        width = self.columns.shape[1]
        own_products, all_products = width**2 * view.shape[1], len(view) * view.shape[1]
        if not view.is_sparse and own_products < all_products + width**2 * LOOKUP_COST:
            for rows, block in self._differences(view):
                yield rows, block @ block.mT
            return
        groups = torch.cat([self.rows[:, None], self.columns], 1)
        is_many = view.is_sparse and len(view) > SORT_COST * groups.numel() / len(view)
        grams = (separate_grams if is_many else group_grams)(view, groups)
        for rows in row_blocks(len(grams), width**2, view.device):
            block = grams[rows, 1:] - grams[rows, :1]
            yield rows, block[..., 1:] - block[..., :1]

    def _differences(self, points: Tensor) -> Iterator[tuple[slice, Tensor]]:
        n_rows, width = self.columns.shape
        for rows in cached_blocks(n_rows, width * points.shape[1] // 2, points.device):
            yield rows, differences(points, points[self.rows[rows]], self.columns[rows])


Candidates = AllSamples | Neighbours


def group_grams(view: Tensor, groups: Tensor) -> Tensor:
    """The Gram matrix of each group of rows: (g, w) row numbers -> (g, w, w).

    It is read off one pass over XXᵀ, so a sparse X stays sparse.
    """
    size = groups.shape[1]
    grams = torch.empty(groups.numel(), size, dtype=view.dtype, device=view.device)
    members, slots = groups.flatten().sort()
    starts = torch.searchsorted(members, torch.arange(len(view) + 1, device=view.device)).tolist()
    for block, products in gram_blocks(view):
        part = slice(starts[block.start], starts[block.stop])
        positions = groups.index_select(0, slots[part] // size)
        positions += (members[part, None] - block.start) * len(view)
        grams[slots[part]] = pick_rows(products.flatten(), positions)
    return grams.unflatten(0, groups.shape)


def separate_grams(view: Tensor, groups: Tensor) -> Tensor:
    """`group_grams` of a COO view, at a cost that does not grow with its other rows.

    Each group's features get numbers of their own, so one sparse product serves many groups.
    """
    matrix, size = CompressedRows.from_coo(view), groups.shape[1]

    def grams(block: slice) -> Tensor:
        part = matrix.take(groups[block].flatten())
        owners = part.owners()
        keys = part.columns.add(owners // size, alpha=view.shape[1])
        used, part.columns = keys.unique(return_inverse=True)
        table = part.values.new_zeros(len(used) + 1, size)
        table[part.columns, owners % size] = part.values
        return (part @ table).view(-1, size, size)

    row_elements = size**2 * (1 + len(matrix.values) // len(view))
    return concatenated(map(grams, row_blocks(len(groups), row_elements, view.device)), len(groups))

"""Weights on the links to each query's neighbours, and the matrix that they form."""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.neighbours.exact import TIE, Nearest
from torch_mvc.ops.sparse import CompressedRows, coo_matrix


class Links(NamedTuple):
    columns: Tensor  # (queries, count), the samples that each query is linked to
    weights: Tensor  # (queries, count)

    def matrix(self, n_samples: int | None = None) -> Tensor:
        """The (queries, n_samples) COO matrix of the weights that are not 0. Square by default."""
        columns, order = self.columns.sort(stable=True)  # far cheaper than a sort of all entries
        weights = self.weights.gather(1, order)
        rows, slots = weights.nonzero(as_tuple=True)
        indices = torch.stack([rows, columns[rows, slots]])
        shape = len(weights), n_samples or len(weights)
        are_distinct = bool(columns.diff().all())
        return coo_matrix(indices, weights[rows, slots], shape, is_coalesced=are_distinct)

    def sums(self, values: Tensor) -> Tensor:
        """The weighted sum of the linked samples' rows: (n_samples, d) -> (queries, d)."""
        return CompressedRows.of_equal_rows(self.columns, self.weights) @ values


def equal_links(nearest: Nearest) -> Links:
    count = nearest.columns.shape[1]
    return Links(nearest.columns, torch.full_like(nearest.distances, 1 / count))


def adaptive_links(nearest: Nearest) -> Links:
    """Links to all but the last neighbour, with weights that fall to 0 at that one and sum to 1.

    They need no bandwidth (Nie, Wang and Huang, KDD 2014). A query with no neighbours has zeros.
    """
    gaps = adaptive_gaps(nearest)
    return Links(nearest.columns[:, :-1], gaps / gaps.sum(1, keepdim=True).clamp_min(TIE))


def adaptive_gaps(nearest: Nearest) -> Tensor:
    """How much nearer each neighbour is than the last. If they all tie, they get equal gaps."""
    found = nearest.distances.isfinite()
    gaps = nearest.distances.where(found, 0).amax(1, keepdim=True) - nearest.distances
    return gaps.where(gaps[:, :1] > TIE, TIE).where(found, 0)[:, :-1]

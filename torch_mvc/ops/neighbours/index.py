"""The exact search, which compares each query with every sample, a block of queries at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.gram import InnerProducts
from torch_mvc.ops.neighbours.selection import top_columns
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.sparse import in_layout_of


class Nearest(NamedTuple):
    """Each query's neighbours, nearest first. A place that no neighbour fills is at infinity."""

    columns: Tensor  # (queries, count), the neighbours' rows among the indexed samples
    distances: Tensor  # (queries, count), squared

    def first(self, count: int) -> "Nearest":
        return Nearest(self.columns[:, :count], self.distances[:, :count])

    @staticmethod
    def from_distances(distances: Tensor, count: int) -> "Nearest":
        """Each sample's nearest others, for a method that already holds all (n, n) distances."""
        closeness = (distances / -2).fill_diagonal_(-torch.inf)
        return _select([closeness], len(distances), count, distances)


@dataclass(frozen=True)
class NeighbourIndex:
    """The distance between two samples is the mean of their squared distances in the views.

    Without `view_weights`, the mean is over the views that both have. With them, it is a weighted
    mean over the query's views, and each view must have been scaled to a variance of its weight.
    A view that the other sample lacks then counts as 2, the mean distance between two samples.
    Otherwise a sample that has only a coarse view would be everyone's nearest.
    """

    samples: Samples
    view_weights: Tensor | None = None  # (views,), summing to 1

    def query(self, count: int, queries: Samples | None = None) -> Nearest:
        """The `count` samples nearest to each query, or without queries, to each other sample."""
        n_queries = len(self.samples if queries is None else queries)
        nearest = _select(self._closeness(queries), n_queries, count, self.samples.views[0])
        is_complete = self.samples.is_complete and (queries is None or queries.is_complete)
        if is_complete and self.view_weights is None:
            nearest.distances.div_(len(self.samples.views))
        return nearest

    def _closeness(self, queries: Samples | None) -> Iterator[Tensor]:
        """Blocks of rows of −1/2 the distances: sums over the views if none is missing, else means.

        Samples that share no view score `finfo.min` and the query scores −inf, so it sorts last.
        """
        samples, weights = self.samples, self.view_weights
        asked = samples if queries is None else queries.map(in_layout_of, samples.views)
        products = [InnerProducts(*pair) for pair in zip(samples.views, asked.views, strict=True)]
        (squares, present), (own_squares, own_present) = _moments(samples), _moments(asked)
        # left @ right is −(‖x_i‖² + ‖x_j‖²)/2, summed over the views that both samples have.
        left = torch.cat([own_squares, own_present], 1)
        right = torch.cat([present, squares], 1).T / -2
        shares = present if weights is None else present * weights

        def block(rows: slice) -> Tensor:
            closeness = left[rows] @ right
            for view in products:
                view.add_to_(closeness, rows)
            if not (samples.is_complete and asked.is_complete):
                shared = own_present[rows] @ shares.T
                if weights is None:
                    closeness.div_(shared)
                else:
                    closeness.add_(shared).div_(own_present[rows] @ weights[:, None]).sub_(1)
                closeness.masked_fill_(shared == 0, torch.finfo(closeness.dtype).min)
            if queries is None:
                closeness.diagonal(rows.start).fill_(-torch.inf)
            return closeness

        row_elements = max(view.row_elements for view in products)
        return map(block, row_blocks(len(left), row_elements, left.device))


def _moments(samples: Samples) -> tuple[Tensor, Tensor]:
    squares = torch.stack([squared_lengths(view) for view in samples.views], 1)
    return squares, samples.present.to(squares)


def _select(blocks: Iterable[Tensor], n_queries: int, count: int, like: Tensor) -> Nearest:
    """The best columns in blocks of closeness. `like` has a row for each indexed sample."""
    width, done = min(count, len(like)), 0
    columns = torch.empty(n_queries, width, dtype=torch.int64, device=like.device)
    closeness = torch.empty(n_queries, width, dtype=like.dtype, device=like.device)
    for block in blocks:
        rows, best = slice(done, done + len(block)), top_columns(block, width)
        closeness[rows], order = block.gather(1, best).sort(descending=True)
        columns[rows], done = best.gather(1, order), rows.stop
        del block  # before the next one is made
    unfilled = (0, count - width)
    distances = pad(closeness.mul_(-2).relu_(), unfilled, value=torch.inf)
    return Nearest(pad(columns, unfilled), distances)

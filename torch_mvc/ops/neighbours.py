"""Nearest neighbours over all views together."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.ops.blocks import concatenated, row_blocks
from torch_mvc.ops.gram import InnerProducts
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.selection import top_columns

TIE = 1e-9  # shares the weight out among neighbours that are all equally far


class Nearest(NamedTuple):
    """Each query's neighbours, nearest first. Those that share no view with it are at infinity."""

    columns: Tensor  # (queries, count)
    distances: Tensor  # (queries, count + 1): squared, and last that of the next nearest

    def first(self, count: int) -> "Nearest":
        return Nearest(self.columns[:, :count], self.distances[:, : count + 1])

    def link_weights(self) -> Tensor:
        """Weights that fall with the squared distance, to 0 at the next nearest, and sum to 1.

        They need no bandwidth (Nie, Wang and Huang, KDD 2014). A query with no neighbours has 0s.
        """
        known = self.distances.isfinite()
        edge = self.distances.where(known, 0).amax(1, keepdim=True)
        weights = (edge - self.distances + TIE).where(known, 0)[:, :-1]
        return weights / weights.sum(1, keepdim=True).clamp_min(TIE)


def nearest_neighbours(samples: Samples, count: int, queries: Samples | None = None) -> Tensor:
    """The `count` samples nearest to each query, in ascending order of row: (queries, count).

    The distance is the mean of the squared distances in the views that both have.
    Without `queries`, these are each sample's nearest others.
    """
    found = (top_columns(block, count) for block in _closeness(samples, queries))
    return concatenated(found, len(queries or samples)).sort().values


def find_nearest(
    samples: Samples, count: int, queries: Samples | None = None, weights: Tensor | None = None
) -> Nearest:
    """`nearest_neighbours` with their distances.

    weights: (views,), for a weighted mean over the query's views. Each view comes with a variance
        of its weight. Where a sample lacks one, it counts as a stranger would on average, at 2.
        Otherwise one that has only a coarse view would be everyone's nearest.
    """
    n_queries, like = len(queries or samples), samples.views[0]
    width, done = min(count + 1, len(samples)), 0
    columns = torch.empty(n_queries, width, dtype=torch.int64, device=like.device)
    closeness = torch.empty(n_queries, width, dtype=like.dtype, device=like.device)
    for block in _closeness(samples, queries, weights):
        best, rows = top_columns(block, width), slice(done, done := done + len(block))
        # Strangers rank above the query itself, which thus comes last if it comes at all.
        closeness[rows], order = block.gather(1, best).sort(descending=True)
        columns[rows] = best.gather(1, order)
    distances = pad(closeness.mul_(-2).relu_(), (0, count + 1 - width), value=torch.inf)
    return Nearest(columns[:, :count], distances)


def _closeness(
    samples: Samples, queries: Samples | None, weights: Tensor | None = None
) -> Iterator[Tensor]:
    """Blocks of rows of −1/2 the squared distances, up to a factor if no view is missing."""
    among_themselves, queries = queries is None, queries or samples
    products = [InnerProducts(*pair) for pair in zip(samples.views, queries.views, strict=True)]
    (squares, present), (own_squares, own_present) = _moments(samples), _moments(queries)
    left, right = torch.cat([own_squares, own_present], 1), torch.cat([present, squares], 1).T / -2
    complete = samples.is_complete and queries.is_complete
    shares = present if weights is None else present * weights

    def block(rows: slice) -> Tensor:
        closeness = left[rows] @ right
        for view in products:
            view.add_to_(closeness, rows)
        if not complete:
            lowest = torch.finfo(closeness.dtype).min
            shared = own_present[rows] @ shares.T
            if weights is None:
                closeness.div_(shared)
            else:
                closeness.add_(shared).div_(own_present[rows] @ weights[:, None]).sub_(1)
            closeness.masked_fill_(shared == 0, lowest)
        if among_themselves:
            closeness.diagonal(rows.start).fill_(-torch.inf)
        return closeness

    row_elements = max(view.row_elements for view in products)
    return map(block, row_blocks(len(left), row_elements, left.device))


def _moments(samples: Samples) -> tuple[Tensor, Tensor]:
    squares = torch.stack([squared_lengths(view) for view in samples.views], 1)
    return squares, samples.present.to(squares)

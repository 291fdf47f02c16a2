"""Nearest neighbours over all views together."""

import torch
from torch import Tensor

from torch_mvc.ops.blocks import concatenated, row_blocks
from torch_mvc.ops.gram import InnerProducts
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.selection import top_columns


def nearest_neighbours(samples: Samples, count: int, queries: Samples | None = None) -> Tensor:
    """The `count` samples nearest to each query, in ascending order of row: (queries, count).

    The distance is the mean of the squared distances in the views that both have.
    Without `queries`, these are each sample's nearest others.
    """
    among_themselves, queries = queries is None, queries or samples
    products = [InnerProducts(*pair) for pair in zip(samples.views, queries.views, strict=True)]
    (squares, present), (own_squares, own_present) = _moments(samples), _moments(queries)
    left, right = torch.cat([own_squares, own_present], 1), torch.cat([present, squares], 1).T / -2
    complete = samples.is_complete and queries.is_complete

    def nearest(rows: slice) -> Tensor:
        closeness = left[rows] @ right
        for view in products:
            closeness += view[rows]
        if not complete:
            lowest = torch.finfo(closeness.dtype).min
            shared = own_present[rows] @ present.T
            closeness.div_(shared).masked_fill_(shared == 0, lowest)
        if among_themselves:
            closeness.diagonal(rows.start).fill_(-torch.inf)
        return top_columns(closeness, count)

    blocks = row_blocks(len(left), max(view.row_elements for view in products), left.device)
    return concatenated(map(nearest, blocks), len(left)).sort().values


def _moments(samples: Samples) -> tuple[Tensor, Tensor]:
    squares = torch.stack([squared_lengths(view) for view in samples.views], 1)
    return squares, samples.present.to(squares)

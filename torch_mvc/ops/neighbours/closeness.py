"""How close queries are to samples, in the form that matrix products give."""

from collections.abc import Iterator

import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.gram import InnerProducts
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.sparse import in_layout_of

MAX_JOINED_WIDTH = 128  # such views are copied side by side, so that one product serves them all


class Closeness:
    """−1/2 the distances of `NeighbourIndex`: sums over the views if none is missing, else means.

    Without `queries`, the samples are compared with each other. Those that share no view score
    `finfo.min`.
    """

    def __init__(self, samples: Samples, queries: Samples | None, weights: Tensor | None) -> None:
        self.samples, self.weights, self.is_among_samples = samples, weights, queries is None
        self.queries = samples if queries is None else queries.map(in_layout_of, samples.views)
        self.is_complete = samples.is_complete and self.queries.is_complete
        squares, present = _moments(samples)
        own_squares, self._own_present = (
            (squares, present) if queries is None else _moments(self.queries)
        )
        self._shares = present if weights is None else present * weights

        # These give −(‖x_i‖² + ‖x_j‖²)/2, summed over the views that both samples have.
        left, right = [own_squares, self._own_present], [present / -2, squares / -2]
        self._products, self.is_sparse = [], any(view.is_sparse for view in samples.views)
        for view, asked in zip(samples.views, self.queries.views, strict=True):
            if view.is_sparse or view.shape[1] > MAX_JOINED_WIDTH:
                self._products.append(InnerProducts(view, asked))
            else:
                left.append(asked)
                right.append(view)
        self.left, self._right = torch.cat(left, 1), torch.cat(right, 1)

    def with_all(self, rows: Tensor) -> Iterator[Tensor]:
        """Blocks of these queries against every sample. A sample scores −inf against itself."""
        row_elements = max([len(self.samples), *(view.row_elements for view in self._products)])
        for block in row_blocks(len(rows), row_elements, rows.device):
            closeness = self.left.index_select(0, rows[block]) @ self._right.T
            self._complete_(closeness, rows[block], None)
            if self.is_among_samples:
                closeness.scatter_(1, rows[block, None], -torch.inf)
            yield closeness
            del closeness  # before the next one is made

    def write_(self, closeness: Tensor, rows: Tensor, columns: Tensor) -> None:
        """Fill a (rows, columns) matrix with these queries against these samples."""
        left, right = self.left.index_select(0, rows), self._right.index_select(0, columns)
        self._complete_(closeness.addmm_(left, right.T, beta=0), rows, columns)

    def _complete_(self, closeness: Tensor, rows: Tensor, columns: Tensor | None) -> None:
        """Add the wide and sparse views, and allow for those that are missing."""
        for view in self._products:
            view.add_to_(closeness, rows, columns)
        if self.is_complete:
            return
        present = self._own_present.index_select(0, rows)
        shared = present @ (self._shares if columns is None else self._shares[columns]).T
        if self.weights is None:
            closeness.div_(shared)
        else:
            closeness.add_(shared).div_(present @ self.weights[:, None]).sub_(1)
        closeness.masked_fill_(shared == 0, torch.finfo(closeness.dtype).min)


def _moments(samples: Samples) -> tuple[Tensor, Tensor]:
    squares = torch.stack([squared_lengths(view) for view in samples.views], 1)
    return squares, samples.present.to(squares)

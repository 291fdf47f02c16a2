"""Views seen only through products with their Gram matrices XᵛXᵛᵀ."""

from collections.abc import Iterator
from functools import reduce

import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.ops.blocks import random_rows, row_blocks
from torch_mvc.ops.linalg import Operator, eigh, rayleigh_ritz, seeded_normal
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.sparse import CompressedRows, for_products, transposed

STORED_GRAM_SAMPLES = 1024
POWER_STEPS = 5
AXES_SAMPLES = 20_000  # are enough for the few leading axes of many features


class Grams:
    """The Gram matrices of all views: stored for few samples, else applied as two products."""

    def __init__(self, views: list[Tensor], may_store: bool = True) -> None:
        self.n_samples = len(views[0])
        self.n_features = sum(view.shape[1] for view in views)
        self.trace = float(sum(squared_lengths(view).double().sum() for view in views))
        self._originals, self.dtype = views, views[0].dtype
        self.stored: Tensor | None = None
        if may_store and self.n_samples <= STORED_GRAM_SAMPLES:
            self.stored = torch.stack([gram_matrix(view) for view in views])
        else:
            self._views = [for_products(view) for view in views]
        self._dense_views = [] if any(view.is_sparse for view in views) else views
        self._transposes = [for_products(transposed(view)) for view in views]

    def __matmul__(self, block: Tensor) -> Tensor:
        """XᵛXᵛᵀ block for every view: (n, d), or one such for each view, -> (views, n, d)."""
        if self.stored is not None:
            return self.stored @ block
        blocks = block.expand(len(self._views), -1, -1)
        each = zip(self._views, self._transposes, blocks, strict=True)
        return torch.stack([view @ (transpose @ part) for view, transpose, part in each])

    def to_features(self, coefficients: Tensor) -> list[Tensor]:
        """XᵛᵀBᵛ for every view: (views, n, d) -> one (features, d) matrix each."""
        pairs = zip(self._transposes, coefficients, strict=True)
        return [transpose @ block for transpose, block in pairs]

    def principal_components(self, rank: int) -> Tensor:
        """Uncentred PCA scores UΣ of the stacked views: (n, at most `rank`).

        Exact where the Gram matrices are stored, else by randomised subspace iteration.
        Components that rounding cannot tell from zero are left out.
        """
        width, like = min(2 * rank, self.n_features, self.n_samples), self._originals[0]
        is_tall = self.stored is None and self.n_features < self.n_samples and self._dense_views
        if self.stored is not None:
            values, vectors = eigh(self.stored.sum(0))
        elif is_tall:
            values, vectors = _leading_axes(self._dense_views, width)
        elif width == self.n_samples:  # the iteration would only rotate a basis of everything
            values, vectors = eigh(reduce(torch.add, map(gram_matrix, self._originals)))
        else:
            start = seeded_normal((self.n_samples, width), like)
            values, vectors = _subspace_iteration(lambda block: (self @ block).sum(0), start)
        noise = 100 * torch.finfo(values.dtype).eps * values[-1]
        rank = min(rank, self.n_features, int((values > noise).sum()))
        if is_tall:
            scores = joint_product(self._dense_views, vectors[:, -rank:].flip(1))
        else:
            scores = (vectors[:, -rank:] * values[-rank:].sqrt()).flip(1)
        # Eigensolvers choose signs freely; fix them so that all devices start alike.
        return scores.mul_(torch.where(scores.amax(0) < -scores.amin(0), -1, 1)).contiguous()


def principal_axes(view: Tensor, rank: int) -> Tensor:
    """The unit (features, at most `rank`) directions of a view's uncentred components."""
    grams = Grams([view], may_store=False)
    return normalize(grams.to_features(grams.principal_components(rank)[None])[0], dim=0)


def _leading_axes(views: list[Tensor], width: int) -> tuple[Tensor, Tensor]:
    """Ascending eigenpairs of XᵀX, at least `width`, for the dense views side by side."""
    n_features = sum(view.shape[1] for view in views)
    start = seeded_normal((n_features, width), views[0])
    if n_features > 3 * width and len(views[0]) > 2 * AXES_SAMPLES:
        rows = random_rows(
            len(views[0]), AXES_SAMPLES, torch.Generator().manual_seed(0), start.device
        )
        views = [view[rows] for view in views]

    def through_samples(block: Tensor) -> Tensor:
        scores = joint_product(views, block)
        return torch.cat([view.T @ scores for view in views])

    if n_features > 2 * (POWER_STEPS + 1) * width:
        return _subspace_iteration(through_samples, start)
    # XᵀX then costs less than the products would. Its upper half repeats the lower.
    lower = [[u.T @ v for v in views[: i + 1]] for i, u in enumerate(views)]
    upper = [[row[i].T for row in lower[i + 1 :]] for i in range(len(views))]
    matrix = torch.cat([torch.cat(a + b, 1) for a, b in zip(lower, upper, strict=True)])
    return eigh(matrix) if n_features <= 3 * width else _subspace_iteration(matrix.matmul, start)


def joint_product(views: list[Tensor], block: Tensor) -> Tensor:
    """The views, side by side, times a block."""
    total = block.new_zeros(len(views[0]), block.shape[1])
    for view, part in zip(views, block.split([view.shape[1] for view in views]), strict=True):
        if view.is_sparse:
            total += for_products(view) @ part
        else:
            total.addmm_(view, part)
    return total


def _subspace_iteration(operator: Operator, block: Tensor) -> tuple[Tensor, Tensor]:
    for _ in range(POWER_STEPS):
        block = operator(torch.linalg.qr(block).Q.contiguous())
    return rayleigh_ritz(operator, block)[:2]


class InnerProducts:
    """Inner products of `queries` with the rows of `view`, both dense or both COO, by blocks."""

    def __init__(self, view: Tensor, queries: Tensor) -> None:
        self.view, self.queries = view, queries
        self.row_elements = len(view)
        if view.is_sparse:
            # Leave out the empty columns, of which hashed text can have millions.
            columns = torch.cat([view.indices()[1], queries.indices()[1]])
            used, columns = columns.unique(return_inverse=True)
            own, asked = columns.split([len(view.values()), len(queries.values())])
            self._view = CompressedRows(view.indices()[0], own, view.values(), len(view))
            self._queries = CompressedRows(
                queries.indices()[0], asked, queries.values(), len(queries)
            )
            self._width = len(used) + 1
            self.row_elements = max(len(view), self._width)

    def with_all(self, rows: Tensor) -> Tensor:
        """queries[rows] viewᵀ."""
        if not self.view.is_sparse:
            return self.queries.index_select(0, rows) @ self.view.T
        asked = self._queries.take(rows)
        part = asked.values.new_zeros(self._width, len(rows))
        part[asked.columns, asked.owners()] = asked.values
        return (self._view @ part).T.contiguous()

    def add_to_(self, total: Tensor, rows: Tensor, columns: Tensor | None) -> None:
        """Add queries[rows] view[columns]ᵀ. None stands for all rows of the view."""
        if not self.view.is_sparse:
            view = self.view if columns is None else self.view.index_select(0, columns)
            total.addmm_(self.queries.index_select(0, rows), view.T)
        elif columns is None:
            total += self.with_all(rows)
        else:
            # The few samples are made dense on their own features. Row 0 stands for all others.
            few, asked = self._view.take(columns), self._queries.take(rows)
            is_used = few.columns.new_zeros(self._width).index_fill_(0, few.columns, 1)
            places = is_used.cumsum(0).mul_(is_used)
            part = total.new_zeros(int(places.max()) + 1, len(columns))
            part[places.index_select(0, few.columns), few.owners()] = few.values
            asked.columns = places.index_select(0, asked.columns)
            total += asked @ part


def gram_blocks(view: Tensor, queries: Tensor | None = None) -> Iterator[tuple[slice, Tensor]]:
    """Blocks of rows of XXᵀ, or of QXᵀ, for dense or COO matrices."""
    products = InnerProducts(view, view if queries is None else queries)
    rows = torch.arange(len(products.queries), device=view.device)
    for block in row_blocks(len(rows), products.row_elements, view.device):
        yield block, products.with_all(rows[block])


def gram_matrix(view: Tensor) -> Tensor:
    return torch.cat([block for _, block in gram_blocks(view)])


def squared_distances(view: Tensor) -> Tensor:
    """‖x_i − x_j‖² between all rows of a dense or COO matrix."""
    gram = gram_matrix(view)
    squares = gram.diagonal().clone()
    return gram.mul_(-2).add_(squares).add_(squares[:, None]).relu_()

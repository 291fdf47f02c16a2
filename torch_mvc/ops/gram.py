"""Views seen only through products with their Gram matrices XᵛXᵛᵀ."""

from collections.abc import Iterator

import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.linalg import eigh, rayleigh_ritz, seeded_normal
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.sparse import CompressedRows, for_products

STORED_GRAM_SAMPLES = 1024
POWER_STEPS = 5


class Grams:
    """The Gram matrices of all views: stored for few samples, else applied as two products."""

    def __init__(self, views: list[Tensor], may_store: bool = True) -> None:
        self.n_samples = len(views[0])
        self.n_features = sum(view.shape[1] for view in views)
        self.trace = float(sum(squared_lengths(view).double().sum() for view in views))
        self._like, self.dtype = views[0], views[0].dtype
        self.stored: Tensor | None = None
        if may_store and self.n_samples <= STORED_GRAM_SAMPLES:
            self.stored = torch.stack([gram_matrix(view) for view in views])
        else:
            self._views = [for_products(view) for view in views]
        self._transposes = [for_products(view.t()) for view in views]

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
        if self.stored is not None:
            values, vectors = eigh(self.stored.sum(0))
        else:
            width = min(2 * rank, self.n_features, self.n_samples)
            image = seeded_normal((self.n_samples, width), self._like)
            for _ in range(POWER_STEPS + 1):
                values, vectors, image = rayleigh_ritz(lambda block: (self @ block).sum(0), image)
        noise = 100 * torch.finfo(values.dtype).eps * values[-1]
        rank = min(rank, self.n_features, int((values > noise).sum()))
        scores = (vectors[:, -rank:] * values[-rank:].sqrt()).flip(1)
        # Eigensolvers choose signs freely; fix them so that all devices start alike.
        return (scores * scores.gather(0, scores.abs().argmax(0, keepdim=True)).sign()).contiguous()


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

    def __getitem__(self, block: slice) -> Tensor:
        """queries[block] viewᵀ."""
        if not self.view.is_sparse:
            return self.queries[block] @ self.view.T
        entries = slice(*self._queries.starts[[block.start, block.stop]].tolist())
        rows, values = self.queries.indices()[0, entries], self._queries.values[entries]
        part = values.new_zeros(self._width, block.stop - block.start)
        part[self._queries.columns[entries], rows - block.start] = values
        return (self._view @ part).T.contiguous()

    def add_to_(self, total: Tensor, block: slice) -> None:
        if self.view.is_sparse:
            total += self[block]
        else:
            total.addmm_(self.queries[block], self.view.T)  # saves two passes over the block


def gram_blocks(view: Tensor, queries: Tensor | None = None) -> Iterator[tuple[slice, Tensor]]:
    """Blocks of rows of XXᵀ, or of QXᵀ, for dense or COO matrices."""
    products = InnerProducts(view, view if queries is None else queries)
    for block in row_blocks(len(products.queries), products.row_elements, view.device):
        yield block, products[block]


def gram_matrix(view: Tensor) -> Tensor:
    return torch.cat([block for _, block in gram_blocks(view)])


def squared_distances(view: Tensor) -> Tensor:
    """‖x_i − x_j‖² between all rows of a dense or COO matrix."""
    gram = gram_matrix(view)
    squares = gram.diagonal().clone()
    return gram.mul_(-2).add_(squares).add_(squares[:, None]).relu_()

"""Views seen only through products with their Gram matrices XᵛXᵛᵀ."""

from collections.abc import Iterator

import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.linalg import eigh, generic_block, rayleigh_ritz
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.sparse import CompressedRows, for_products

STORED_GRAM_SAMPLES = 1024
POWER_STEPS = 5


class Grams:
    """The Gram matrices of all views: stored for few samples, else applied as two products."""

    def __init__(self, views: list[Tensor]) -> None:
        self.n_samples = len(views[0])
        self.n_features = sum(view.shape[1] for view in views)
        self.trace = float(sum(squared_lengths(view).double().sum() for view in views))
        self._like = views[0]
        self.stored: Tensor | None = None
        if self.n_samples <= STORED_GRAM_SAMPLES:
            self.stored = torch.stack([_gram(view) for view in views])
        else:
            self._views = [for_products(view) for view in views]
        self._transposes = [for_products(view.t()) for view in views]

    def __matmul__(self, block: Tensor) -> Tensor:
        """XᵛXᵛᵀ block for every view: (n, d) -> (views, n, d)."""
        if self.stored is not None:
            return self.stored @ block
        pairs = zip(self._views, self._transposes, strict=True)
        return torch.stack([view @ (transpose @ block) for view, transpose in pairs])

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
            image = generic_block((self.n_samples, width), self._like)
            for _ in range(POWER_STEPS + 1):
                values, vectors, image = rayleigh_ritz(lambda block: (self @ block).sum(0), image)
        noise = 8 * torch.finfo(values.dtype).eps * values[-1]
        rank = min(rank, self.n_features, int((values > noise).sum()))
        scores = (vectors[:, -rank:] * values[-rank:].sqrt()).flip(1)
        # Eigensolvers choose signs freely; fix them so that all devices start alike.
        return (scores * scores.gather(0, scores.abs().argmax(0, keepdim=True)).sign()).contiguous()


def gram_blocks(view: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Blocks of rows of XXᵀ, for a dense or COO matrix X."""
    n_samples = len(view)
    if not view.is_sparse:
        for block in row_blocks(n_samples, n_samples, view.device):
            yield block, view[block] @ view.T
        return
    # Leave out the empty columns, of which hashed text can have millions.
    (rows, columns), values = view.indices(), view.values()
    used, columns = columns.unique(return_inverse=True)
    matrix = CompressedRows(rows, columns, values, n_samples)
    for block in row_blocks(n_samples, max(n_samples, len(used)), view.device):
        entries = slice(*matrix.starts[[block.start, block.stop]].tolist())
        part = values.new_zeros(len(used) + 1, block.stop - block.start)
        part[columns[entries], rows[entries] - block.start] = values[entries]
        yield block, (matrix @ part).T.contiguous()


def _gram(view: Tensor) -> Tensor:
    return torch.cat([block for _, block in gram_blocks(view)])

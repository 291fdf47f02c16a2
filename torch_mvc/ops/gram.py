"""Views seen only through products with their Gram matrices XᵛXᵛᵀ."""

import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.linalg import eigh, generic_block, rayleigh_ritz
from torch_mvc.ops.sparse import for_products

STORED_GRAM_SAMPLES = 1024
SPARSE_DENSITY = 0.05
POWER_STEPS = 5


class Grams:
    """The Gram matrices of all views: stored for few samples, else applied as two products."""

    def __init__(self, views: list[Tensor]) -> None:
        self.n_samples = len(views[0])
        self.n_features = sum(view.shape[1] for view in views)
        self.trace = sum(_squared_norm(view) for view in views)
        self._like = views[0]
        self.stored: Tensor | None = None
        if self.n_samples <= STORED_GRAM_SAMPLES:
            self.stored = torch.stack([_gram(view) for view in views])
        else:
            views = [_sparse_if_faster(view) for view in views]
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


def _squared_norm(view: Tensor) -> float:
    lengths = view.values() if view.is_sparse else view.norm(dim=1)
    return float(lengths.double().square().sum())


def _gram(view: Tensor) -> Tensor:
    if not view.is_sparse:
        return view @ view.T
    rows, width = for_products(view), view.shape[1]
    blocks = row_blocks(len(view), width, view.device)
    parts = (view.narrow_copy(0, block.start, block.stop - block.start) for block in blocks)
    return torch.cat([rows @ part.t().to_dense() for part in parts], 1)


def _sparse_if_faster(view: Tensor) -> Tensor:
    """Text often arrives as a dense matrix of zeros, which only a GPU multiplies quickly."""
    if view.is_sparse or view.is_cuda or view.count_nonzero() > SPARSE_DENSITY * view.numel():
        return view
    return view.to_sparse_coo()

"""Co-trained multi-view spectral clustering.

Kumar and Daumé III, ICML 2011. Each round projects a view's Gaussian kernel on the other views'
embeddings, Sᵛ = sym(Σ_{w≠v} UʷUʷᵀ Kᵛ), and takes Uᵛ from the normalised Sᵛ. It has no objective.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.cospectral import CoSpectral, agreement
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.linalg import rayleigh_ritz
from torch_mvc.ops.scaling import unit_rows


def cotrained_embedding(kernel: Tensor, others: Tensor, count: int) -> Tensor:
    """The eigenvectors of largest magnitude of D^(−1/2) S D^(−1/2), which has low rank."""
    images = kernel @ others
    degrees = others @ images.sum(0) + images @ others.sum(0)  # S has negative entries
    scale = degrees.abs().clamp_min(1e-12).rsqrt()[:, None]
    left, right = scale * others, scale * images

    def multiply(block: Tensor) -> Tensor:
        return left @ (right.T @ block) + right @ (left.T @ block)

    values, vectors, _ = rayleigh_ritz(multiply, torch.cat([left, right], 1))
    return vectors[:, values.abs().argsort()[-count:]]  # S is indefinite


@estimator
class CoTrainSpectral(CoSpectral):
    """Spectral embeddings of the views that teach each other's kernels.

    Parameters
    ----------
    n_init : restarts of the final k-means.
    max_iter : most rounds over the views.
    tol : stop once a round changes the objective by less than this share.

    Attributes
    ----------
    affinity_ : (n, n), the mean kernel with rows that sum to 1.
    view_embeddings_ : the Uᵛ.
    embedding_ : (n, k × views), the Uᵛ with unit rows side by side, on which k-means runs.
    objective_ : how well the embeddings agree, Σ_{v<w} tr(UᵛUᵛᵀUʷUʷᵀ). It can fall.
    """

    tol: float = 0.01

    def _for_kmeans(self, embedding: Tensor) -> Tensor:
        return unit_rows(embedding, embedding.dtype)

    def _round_(self, kernels: list[Tensor], embeddings: list[Tensor]) -> float:
        old = list(embeddings)
        for v, kernel in enumerate(kernels):
            if others := old[:v] + old[v + 1 :]:
                embeddings[v] = cotrained_embedding(kernel, torch.cat(others, 1), self.n_clusters)
        return float(agreement(embeddings))

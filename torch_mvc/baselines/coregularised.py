"""Co-regularised multi-view spectral clustering, in its pairwise form.

Kumar, Rai and Daumé III, NIPS 2011. With Lᵛ the normalised Gaussian kernel of view v:

    max  Σ_v tr(UᵛᵀLᵛUᵛ) + λ Σ_{v<w} tr(UᵛUᵛᵀUʷUʷᵀ)    s.t.  UᵛᵀUᵛ = I
"""

from functools import partial

import torch
from torch import Tensor

from torch_mvc.baselines.cospectral import CoSpectral, agreement
from torch_mvc.baselines.krylov import top_eigenvectors
from torch_mvc.errors import check_number
from torch_mvc.methods.base.state import estimator


@estimator
class CoRegSpectral(CoSpectral):
    """Spectral embeddings of the views that are pulled toward each other.

    Parameters
    ----------
    agreement_weight : λ.
    n_init : restarts of the final k-means.
    max_iter : most rounds over the views.
    tol : stop once a round changes the objective by less than this share.

    Attributes
    ----------
    affinity_ : (n, n), the mean kernel with rows that sum to 1.
    view_embeddings_ : the Uᵛ.
    embedding_ : (n, k × views), the Uᵛ side by side, on which k-means runs.
    """

    _rounds_take_normalised_kernels = True

    agreement_weight: float = 0.025
    tol: float = 1e-3

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("agreement_weight", self.agreement_weight)

    def _round_(self, kernels: list[Tensor], embeddings: list[Tensor]) -> float:
        """Uᵛ is the top eigenvectors of Lᵛ + λ Σ_{w≠v} UʷUʷᵀ."""

        def multiply(kernel: Tensor, others: Tensor, block: Tensor) -> Tensor:
            return (kernel @ block).addmm_(others, others.T @ block, alpha=self.agreement_weight)

        for v in [*range(1, len(kernels)), 0]:  # the first view leads, so it is updated last
            others = torch.cat([embeddings[v][:, :0], *embeddings[:v], *embeddings[v + 1 :]], 1)
            operator = partial(multiply, kernels[v], others)
            embeddings[v] = top_eigenvectors(operator, kernels[v], self.n_clusters, embeddings[v])
        own = sum((kernel @ U * U).sum() for kernel, U in zip(kernels, embeddings, strict=True))
        return float(own + self.agreement_weight * agreement(embeddings))

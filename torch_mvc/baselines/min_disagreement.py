"""Spectral clustering that minimises the disagreement between views.

De Sa, ICML workshop 2005, and for more than two views de Sa, Gallagher, Lewis and Malave, Machine
Learning 2010. Each sample is a node in each view. With Kᵛ the Gaussian kernel of view v, the links
from view v to another view w are KᵛKʷ, and there are none within a view. For that graph W:

    max  tr(Uᵀ D^(−1/2) W D^(−1/2) U)    s.t.  UᵀU = I

A sample's embedding is the mean of its nodes' rows of U, each at unit length.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.baselines.kernels import gaussian_kernel
from torch_mvc.baselines.krylov import top_eigenvectors
from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.linalg import Operator
from torch_mvc.ops.samples import Samples


def normalised_links(kernels: Tensor) -> Operator:
    """D^(−1/2) W D^(−1/2) for (m, n, n) kernels. It acts on m n rows, and forms no KᵛKʷ."""

    def multiply(block: Tensor) -> Tensor:
        images = kernels @ block.unflatten(0, kernels.shape[:2])
        return (kernels @ (images.sum(0) - images)).flatten(0, 1)

    scale = multiply(torch.ones_like(kernels[..., :1]).flatten(0, 1)).rsqrt()
    return lambda block: scale * multiply(scale * block)


@estimator
class MinDisagreement(NearestLinks):
    """The normalised cut of a graph that links each view's samples to those of the other views.

    A single view is paired with itself. Products of kernels have tiny eigenvalues, so the fit is
    in float64.

    Parameters
    ----------
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    n_init : restarts of the final k-means.
    max_iter : most steps of that k-means.

    Attributes
    ----------
    affinity_ : (n, n), the mean kernel with rows that sum to 1.
    view_embeddings_ : each view's rows of U.
    embedding_ : (n, k), their mean.
    objective_ : the sum of the k largest eigenvalues, as its only entry.
    """

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        return self._square_memory(samples, 16 * len(samples.views) + 32)

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, self._fitted = fit_scaler(samples, self.scaling, dtype)
        kernels = torch.stack([gaussian_kernel(view.double()) for view in self._fitted.views])
        kernels = kernels.expand(max(len(kernels), 2), -1, -1)
        links = normalised_links(kernels)
        vectors = top_eigenvectors(links, kernels[..., 0].flatten(), self.n_clusters)
        self.objective_ = [float((vectors * links(vectors)).sum())]
        nodes = vectors.unflatten(0, kernels.shape[:2])
        self.view_embeddings_ = list(nodes[: len(samples.views)].to(dtype))
        embedding = normalize(nodes, dim=2).mean(0)
        return self._read_out_dense(kernels.sum(0), embedding, generator, self.max_iter)

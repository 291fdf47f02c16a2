"""What the two co-spectral methods share: a Gaussian kernel and an embedding for each view."""

from abc import abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

from torch_mvc.baselines.kernels import gaussian_kernel
from torch_mvc.baselines.krylov import top_eigenvectors
from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.errors import check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.samples import Samples


def normalised(kernel: Tensor) -> Tensor:
    """D^(−1/2) K D^(−1/2)."""
    scale = kernel.sum(1).rsqrt()
    return (kernel * scale).mul_(scale[:, None])


def agreement(embeddings: list[Tensor]) -> Tensor:
    """Σ_{v<w} tr(UᵛUᵛᵀUʷUʷᵀ), which is k for each pair of views that span the same space."""
    joined = torch.cat(embeddings, 1).double()
    return ((joined.T @ joined).square().sum() - joined.shape[1]) / 2


@estimator
class CoSpectral(NearestLinks):
    _rounds_take_normalised_kernels: ClassVar[bool] = False

    max_iter: int = 100
    tol: float

    @abstractmethod
    def _round_(self, kernels: list[Tensor], embeddings: list[Tensor]) -> float:
        """Update every view's embedding in the list, and return the objective."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("tol", self.tol)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        return self._square_memory(samples, (len(samples.views) + 3) * itemsize)

    def _for_kmeans(self, embedding: Tensor) -> Tensor:
        return embedding

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, self._fitted = fit_scaler(samples, self.scaling, dtype)
        kernels, embeddings = [], []
        total = torch.zeros((), dtype=dtype, device=samples.present.device)
        for view in self._fitted.views:
            kernel = gaussian_kernel(view)
            normal = normalised(kernel)
            embeddings.append(top_eigenvectors(normal.matmul, kernel, self.n_clusters))
            kernels.append(normal if self._rounds_take_normalised_kernels else kernel)
            total = total + kernel

        history, self.converged_ = [-torch.inf], False
        for _ in self._iterations():
            history.append(self._round_(kernels, embeddings))
            self.converged_ = abs(history[-1] - history[-2]) <= self.tol * abs(history[-1])
            if self.converged_:
                break
        self.objective_, self.view_embeddings_ = history[1:], embeddings
        embedding = torch.cat([self._for_kmeans(each) for each in embeddings], 1)
        return self._read_out_dense(total, embedding, generator)

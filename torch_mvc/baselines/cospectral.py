"""What the two co-spectral methods share: a Gaussian kernel and an embedding for each view."""

from abc import abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

from torch_mvc.baselines.krylov import top_eigenvectors
from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.errors import check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.samples import Samples


def median(matrix: Tensor) -> float:
    """The lower median of the magnitudes of a matrix's entries, found a block at a time.

    On a GPU, torch's median sorts a copy of them all, and takes at most 2³¹. Floats that are not
    negative order as their bits do, so each pass here counts the values of the next 16 bits.
    """
    integer = torch.int32 if matrix.dtype == torch.float32 else torch.int64
    rank, leading_bits = (matrix.numel() - 1) // 2, 0
    shifts = range(8 * matrix.itemsize - 16, -1, -16)
    for shift in shifts:
        counts = torch.zeros(2**16, dtype=torch.int64, device=matrix.device)
        for rows in row_blocks(len(matrix), matrix.shape[1], matrix.device):
            bits = matrix[rows].abs().view(integer).flatten() >> shift
            if shift != shifts[0]:
                bits = bits[bits >> 16 == leading_bits] & 0xFFFF
            counts += bits.bincount(minlength=2**16)
        digit = int((counts.cumsum(0) <= rank).sum())
        rank -= int(counts[:digit].sum())
        leading_bits = leading_bits << 16 | digit
    return float(torch.tensor(leading_bits, dtype=integer, device="cpu").view(matrix.dtype))


def gaussian_kernel(view: Tensor) -> Tensor:
    """exp(−‖x_i − x_j‖² / 2σ²), where σ is the median distance, as in both papers."""
    distances = squared_distances(view)
    return distances.div_(-2 * max(median(distances), 1e-3)).exp_()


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
        kernels = (len(samples.views) + 3) * len(samples) ** 2
        return kernels * itemsize + samples.n_bytes(itemsize), "Use a method that scales"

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
        graph = Graph(total.div_(total.sum(1, keepdim=True)))
        embedding = torch.cat([self._for_kmeans(each) for each in embeddings], 1)
        labels = self._read_out(graph, embedding, generator)
        self._stretch.fill_(1)  # new samples average over neighbours, not over this dense graph
        return labels

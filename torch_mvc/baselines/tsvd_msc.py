"""t-SVD-MSC: multi-view subspace clustering by tensor multi-rank minimisation.

Xie, Tao, Zhang, Liu, Zhang and Qu, IJCV 2018. With samples in rows:

    min  ‖𝒵‖_⊛ + λ‖[E¹ … Eᵐ]‖_2,1    s.t.  Xᵛ = ZᵛXᵛ + Eᵛ

Each row of each Zᵛ is Fourier transformed, which leaves an (n, m) matrix for each frequency.
‖𝒵‖_⊛ is the mean of their nuclear norms. The graph is Σ_v |Zᵛ| + |Zᵛ|ᵀ.

The transform runs along the samples, so the result depends on their order.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.low_rank import LowRank, coordinates
from torch_mvc.errors import check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.proximal import shrink_rows, shrink_singular_values
from torch_mvc.ops.samples import Samples

FIRST_PENALTY = 1e-4


def shrink_tensor(tensor: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
    """The proximal step of ‖·‖_⊛ on an (m, n, n) tensor, and that norm of the result."""
    n = tensor.shape[2]
    slices = torch.fft.rfft(tensor).permute(2, 1, 0).contiguous()
    slices, norms = shrink_singular_values(slices, threshold)
    mirrored = norms[1 : (n + 1) // 2]  # the transform of real numbers omits these conjugates
    return torch.fft.irfft(slices.permute(2, 1, 0), n), (norms.sum() + mirrored.sum()) / n


class TensorProblem:
    """The objective, with a copy 𝒢 of 𝒵 in the norm. Each view has orthogonal columns."""

    def __init__(self, views: list[Tensor], error_weight: float) -> None:
        self.points, self.error_weight = torch.cat(views, 1), error_weight
        self.widths, n = [view.shape[1] for view in views], len(self.points)
        self.errors = torch.zeros_like(self.points)
        self.coefficients = self.points.new_zeros(len(views), n, n)
        self.copy = torch.zeros_like(self.coefficients)
        self.duals = [torch.zeros_like(self.errors), torch.zeros_like(self.copy)]

    def update_coefficients_(self) -> Tensor:
        """Zᵛ minimises ‖Xᵛ − ZᵛXᵛ − Eᵛ + U₁‖² + ‖Zᵛ − Gᵛ + U₂‖². Returns the ZᵛXᵛ, joined."""
        self.coefficients = self.copy - self.duals[1]
        targets = (self.points - self.errors).add_(self.duals[0]).split(self.widths, 1)
        views, fits = self.points.split(self.widths, 1), []
        for prior, view, target in zip(self.coefficients, views, targets, strict=True):
            misfit = torch.addmm(target, prior, view, alpha=-1).div_(1 + view.square().sum(0))
            prior.addmm_(misfit, view.T)
            fits.append(target - misfit)
        return torch.cat(fits, 1)

    def step_(self, penalty: float) -> tuple[list[Tensor], Tensor]:
        unexplained = self.points - self.update_coefficients_()
        self.errors = shrink_rows(unexplained + self.duals[0], self.error_weight / penalty)
        self.copy, norm = shrink_tensor(self.coefficients + self.duals[1], 1 / penalty)
        value = norm + self.error_weight * self.errors.norm(dim=1).sum()
        return [unexplained - self.errors, self.coefficients - self.copy], value


@estimator
class TSVDMSC(LowRank):
    """Self-representations of the views that together form a tensor of low rank.

    Rows that are sorted by class give it the classes away. Shuffle them before you score it.

    Parameters
    ----------
    error_weight : λ. The authors choose it from 0.1 to 2 for each dataset. None takes 1/√n. Above
        that, Zᵛ = I costs less than Eᵛ = Xᵛ, and on wide views such as text it can be the minimum.

    The other parameters and the attributes are those of `LowRank`.
    """

    error_weight: float | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.error_weight is not None:
            check_number("error_weight", self.error_weight, positive=True)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, m = len(samples), len(samples.views)
        width = sum(min(n, view.shape[1]) for view in samples.views)
        return self._square_memory(samples, (10 * m + 8 * width / n) * itemsize + 48)

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        views = [coordinates([view]).to(dtype) for view in self._subspace_views(samples, dtype)]
        self.notes_.append("The order of the rows changes the result. Shuffle sorted ones.")
        problem = TensorProblem(views, self.error_weight or len(samples) ** -0.5)
        self._solve(problem, FIRST_PENALTY)
        return self._cut(problem.coefficients.abs().sum(0), generator)

"""RMSC: robust multi-view spectral clustering.

Xia, Pan, Du and Yin, AAAI 2014. With Pᵛ the random walk on the Gaussian kernel of view v:

    min  ‖P‖_* + λ Σ_v ‖Eᵛ‖₁    s.t.  Pᵛ = P + Eᵛ,  the rows of P lie on the simplex

The clusters are the normalised cut of the flow π_i p_ij, where π is P's stationary distribution.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.baselines.kernels import gaussian_kernel
from torch_mvc.baselines.low_rank import LowRank
from torch_mvc.errors import check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.linalg import add_to_diagonal_
from torch_mvc.ops.proximal import shrink_entries, shrink_singular_values
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.simplex.projection import project_simplex

FIRST_PENALTY, AUTHORS_WEIGHT = 1e-3, 0.005
JUMP = 1e-6  # the chance of a step to any sample, which makes π unique and positive


class WalkProblem:
    """The objective, with a copy Q of P in the nuclear norm. walks: (m, n, n), the Pᵛ."""

    def __init__(self, walks: Tensor, error_weight: float) -> None:
        self.walks, self.error_weight = walks, error_weight
        self.errors, self.copy = torch.zeros_like(walks), torch.zeros_like(walks[0])
        self.duals = [torch.zeros_like(self.errors), torch.zeros_like(self.copy)]

    def step_(self, penalty: float) -> tuple[list[Tensor], Tensor]:
        view_duals, copy_dual = self.duals
        targets = (self.walks - self.errors).add_(view_duals).sum(0) + self.copy - copy_dual
        self.walk = project_simplex(targets / (len(self.walks) + 1), torch.ones_like(targets))
        unexplained = self.walks - self.walk
        self.errors = shrink_entries(unexplained + view_duals, self.error_weight / penalty)
        # A walk's singular values fall off too steeply for float32.
        copy, norm = shrink_singular_values((self.walk + copy_dual).double(), 1 / penalty)
        self.copy = copy.to(self.walk)
        value = norm + self.error_weight * self.errors.abs().sum()
        return [unexplained.sub_(self.errors), self.walk - self.copy], value


def stationary_distribution(walk: Tensor) -> Tensor:
    """π, such that πᵀP = πᵀ and Σ π = 1, in float64."""
    system = add_to_diagonal_((JUMP - 1) * normalize(walk.double(), p=1).T, 1)
    return normalize(torch.linalg.solve(system, system.new_ones(len(walk))), p=1, dim=0)


@estimator
class RMSC(LowRank):
    """One random walk of low rank, from which each view's own differs in few entries.

    Parameters
    ----------
    error_weight : λ. None takes the authors' 0.005, or 2k / (n m) if that is more. Below a quarter
        of that, the minimum is the uniform walk even if every view shows k separate clusters.

    Attributes
    ----------
    error_weight_ : λ as used.

    The other parameters and attributes are those of `LowRank`.
    """

    error_weight: float | None = None
    growth: float = 1.9
    tol: float = 1e-6

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.error_weight is not None:
            check_number("error_weight", self.error_weight, positive=True)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        return self._square_memory(samples, (7 * len(samples.views) + 8) * itemsize + 48)

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, self._fitted = fit_scaler(samples, self.scaling, dtype)
        walks = torch.stack([normalize(gaussian_kernel(view), p=1) for view in self._fitted.views])
        least = 2 * self.n_clusters / (len(samples) * len(walks))
        self.error_weight_ = self.error_weight or max(AUTHORS_WEIGHT, least)
        problem = WalkProblem(walks, self.error_weight_)
        self._solve(problem, FIRST_PENALTY)
        return self._cut(stationary_distribution(problem.walk)[:, None] * problem.walk, generator)

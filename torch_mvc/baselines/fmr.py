"""FMR: flexible multi-view representation learning for subspace clustering.

Li, Zhang, Hu, Zhu and Wang, IJCAI 2019. With samples in rows:

    min  −Σ_v HSIC(Xᵛ, H) + λ₁‖Z‖_* + λ₂‖E‖_2,1    s.t.  H = ZH + E

With linear kernels, the sum is ‖XᵀH‖² / (n − 1)², for X the centred views side by side. A larger H
always lowers the objective, so the authors descend from a random H until the sum reaches a set
level. That happens in their first round, after which only Z and E move. The graph is |Z| + |Z|ᵀ.
"""

import math

import torch
from scipy.optimize import brentq
from scipy.special import logsumexp
from torch import Tensor

from torch_mvc.baselines.low_rank import LowRank, coordinates
from torch_mvc.errors import check_integer, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.proximal import shrink_rows, shrink_singular_values
from torch_mvc.ops.samples import Samples

FIRST_PENALTY = 1e-5


def raise_dependence(points: Tensor, start: Tensor, level: float) -> Tensor:
    """Follow the gradient of the HSIC from H = `start` until it reaches `level`.

    points: X on its principal axes. The path is H(t) = exp(tXXᵀ) H(0), so only t is searched for.
    """
    variances = points.square().sum(0)
    directions = points / variances.sqrt()
    parts, rates = directions.T @ start, variances / variances.max()
    shares = variances * parts.square().sum(1) / (len(points) - 1) ** 2
    logs, speeds = shares.log().cpu().numpy(), 2 * rates.cpu().numpy()

    def excess(time: float) -> float:
        return logsumexp(logs + speeds * time) - math.log(level)

    if excess(0) >= 0:
        return start
    time = brentq(excess, 0, math.log(level) - logs[speeds.argmax()])
    return start + directions @ ((rates * time).expm1()[:, None] * parts)


class RepresentationProblem:
    """The terms in Z and E, with a copy J of Z in the nuclear norm. H has orthogonal columns.

    The rows of the best Z lie in the span of those columns. So Z = CBᵀ, for B the columns at unit
    length, and the work is on C.
    """

    def __init__(self, latent: Tensor, rank_weight: float, error_weight: float) -> None:
        self.latent, self.lengths = latent, latent.norm(dim=0)
        self.rank_weight, self.error_weight = rank_weight, error_weight
        self.reduced, self.errors = torch.zeros_like(latent), torch.zeros_like(latent)
        self.duals = [torch.zeros_like(latent), torch.zeros_like(latent)]

    @property
    def coefficients(self) -> Tensor:
        return self.reduced @ (self.latent / self.lengths).T

    def step_(self, penalty: float) -> tuple[list[Tensor], Tensor]:
        error_dual, copy_dual = self.duals
        self.copy, norm = shrink_singular_values(
            self.reduced + copy_dual, self.rank_weight / penalty
        )
        targets = (self.latent - self.errors + error_dual) * self.lengths + self.copy - copy_dual
        self.reduced = targets / (1 + self.lengths.square())
        unexplained = self.latent - self.reduced * self.lengths
        self.errors = shrink_rows(unexplained + error_dual, self.error_weight / penalty)
        value = self.rank_weight * norm + self.error_weight * self.errors.norm(dim=1).sum()
        return [unexplained - self.errors, self.reduced - self.copy], value


@estimator
class FMR(LowRank):
    """A low-rank self-representation of a latent representation that depends on all views.

    H spans many orders of magnitude, so the fit is in float64.

    Parameters
    ----------
    rank_weight, error_weight : λ₁ and λ₂.
    dependence : the level of the HSIC.
    latent_dim : the columns of H.

    Attributes
    ----------
    latent_ : (n, latent_dim), H.
    objective_ : without the HSIC, which is constant.

    The other parameters and attributes are those of `LowRank`.
    """

    rank_weight: float = 1e-3
    error_weight: float = 1e-6
    dependence: float = 5e8
    latent_dim: int = 200
    growth: float = 1.1
    max_iter: int = 500

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("rank_weight", "error_weight", "dependence"):
            check_number(name, getattr(self, name), positive=True)
        check_integer("latent_dim", self.latent_dim)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        return self._square_memory(samples, 64 + 100 * self.latent_dim / len(samples))

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        points = coordinates(self._subspace_views(samples, dtype))
        points = points - points.mean(0)
        shape = len(points), self.latent_dim
        latent = torch.rand(shape, generator=generator, dtype=torch.float64, device="cpu").to(
            points
        )
        if points.any():
            latent = raise_dependence(coordinates([points]), latent, self.dependence)
        left, lengths, _ = torch.linalg.svd(latent, full_matrices=False)
        problem = RepresentationProblem(left * lengths, self.rank_weight, self.error_weight)
        self._solve(problem, FIRST_PENALTY)
        self.latent_ = latent.to(dtype)
        return self._cut(problem.coefficients.abs(), generator)

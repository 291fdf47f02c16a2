"""LMSC: latent multi-view subspace clustering.

Zhang, Hu, Fu, Zhu and Cao, CVPR 2017. With samples in rows, and X the views side by side:

    min  ‖[Eˣ Eʰ]‖_2,1 + λ‖Z‖_*    s.t.  X = HP + Eˣ,  H = ZH + Eʰ,  PPᵀ = I

The graph is |Z| + |Z|ᵀ.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.low_rank import LowRank, coordinates
from torch_mvc.errors import check_integer, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.linalg import identity, solve_plus_identity
from torch_mvc.ops.proximal import shrink_rows, shrink_singular_values
from torch_mvc.ops.samples import Samples

# The authors start at 1e-4. That takes twice the rounds to a like objective, and the early ones
# magnify rounding errors a millionfold.
FIRST_PENALTY = 0.5


def weight_for_rank(points: Tensor, rank: int) -> float:
    """A λ at which Z keeps about `rank` principal components. points: X on its principal axes.

    A component with the singular value s is worth its place in Z if s² / e > λ, where e is the
    length of a row of the errors. Half of that ratio for the next component leaves it some room.
    """
    rest = points[:, min(rank, points.shape[1] - 1) :].square().sum(0)
    return float(rest[0] / (rest.sum() / len(points)).sqrt()) / 2


class LatentProblem:
    """The objective, with a copy J of Z in the nuclear norm. Both errors lie side by side."""

    def __init__(self, points: Tensor, latent_dim: int, rank_weight: float) -> None:
        """points: X on its principal axes, of which the first are the start of H."""
        self.points, self.latent, self.rank_weight = points, points[:, :latent_dim], rank_weight
        self.widths = [points.shape[1], self.latent.shape[1]]
        self.errors = points.new_zeros(len(points), sum(self.widths))
        self.coefficients = points.new_zeros(len(points), len(points))
        self.duals = [torch.zeros_like(self.errors), torch.zeros_like(self.coefficients)]

    def step_(self, penalty: float) -> tuple[list[Tensor], Tensor]:
        error_dual, copy_dual = self.duals
        in_views, in_latent = (self.errors - error_dual).split(self.widths, 1)
        targets = self.points - in_views

        # P is the solution of Procrustes' problem, and H and Z are those of least squares.
        left, _, right = torch.linalg.svd(targets.T @ self.latent, full_matrices=False)
        self.projection = (left @ right).T
        rest = identity(len(targets), targets) - self.coefficients
        pull = self.projection @ targets.T + in_latent.T @ rest
        latent = solve_plus_identity(rest.T @ rest, pull).T
        self.copy, norm = shrink_singular_values(
            self.coefficients + copy_dual, self.rank_weight / penalty
        )
        prior = self.copy - copy_dual
        misfit = latent - in_latent - prior @ latent
        self.coefficients = prior.addmm_(solve_plus_identity(latent.T @ latent, misfit), latent.T)
        self.latent = latent

        unexplained = [self.points - latent @ self.projection, latent - self.coefficients @ latent]
        joined = torch.cat(unexplained, 1)
        self.errors = shrink_rows(joined + error_dual, 1 / penalty)
        value = self.errors.norm(dim=1).sum() + self.rank_weight * norm
        return [joined.sub_(self.errors), self.coefficients - self.copy], value


@estimator
class LMSC(LowRank):
    """A low-rank self-representation of one latent representation of all views.

    Parameters
    ----------
    rank_weight : λ. The authors search it from 0.001 to 1000 for each dataset. None derives it from
        the singular values of X.
    latent_dim : the columns of H, at most the rank of X.

    Attributes
    ----------
    latent_ : (n, latent_dim), H.
    rank_weight_ : λ as used.

    The other parameters and attributes are those of `LowRank`.
    """

    rank_weight: float | None = None
    latent_dim: int = 100
    growth: float = 1.2

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.rank_weight is not None:
            check_number("rank_weight", self.rank_weight, positive=True)
        check_integer("latent_dim", self.latent_dim)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        width = min(sum(view.shape[1] for view in samples.views) / len(samples), 1)
        return self._square_memory(samples, (10 + 12 * width) * itemsize + 48)

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        points = coordinates(self._subspace_views(samples, dtype)).to(dtype)
        self.rank_weight_ = self.rank_weight or weight_for_rank(points, self.n_clusters)
        problem = LatentProblem(points, self.latent_dim, self.rank_weight_)
        self._solve(problem, FIRST_PENALTY)
        self.latent_ = problem.latent
        return self._cut(problem.coefficients.abs(), generator)

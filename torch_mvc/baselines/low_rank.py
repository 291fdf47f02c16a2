"""What the low-rank methods share: the augmented Lagrangian loop, and the cut of a dense graph."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.errors import InputError, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler, is_mostly_zeros
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.lagrangian import Splitting, augmented_lagrangian
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import column_totals, variance

CENTRED = 0.02  # a view whose mean has a lower squared length, as a share of its variance
MIN_LINK = 1e-9  # of the mean weight. It gives a sample that has no links a degree.


def coordinates(views: list[Tensor]) -> Tensor:
    """The views side by side on all their principal axes: (n, rank) in float64, largest first.

    Inner products are as before, so a method that is blind to rotations needs at most n columns.
    """
    return Grams([view.double() for view in views]).principal_components(len(views[0]))


def off_centre(view: Tensor, present: Tensor) -> Tensor:
    """Append a constant to a centred view, whose opposite clusters would else share a subspace."""
    spread = float(variance(view, present.sum()))
    mean = column_totals(view) / len(view)
    if not mean.square().sum() < CENTRED * spread or is_mostly_zeros(view, present):
        return view
    return pad(view.to_dense(), (0, 1), value=spread**0.5)


@estimator
class LowRank(NearestLinks):
    """A graph of low rank, on which spectral clustering runs.

    Parameters
    ----------
    growth : the factor on the penalty μ in each round. The nearer to 1, the more rounds a fit
        takes, and the nearer it ends to a minimum.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    n_init : restarts of the final k-means.
    max_iter : most rounds.
    tol : stop once no row of a constraint's residual is longer than this.

    Attributes
    ----------
    affinity_, embedding_ : the graph, with rows that sum to 1, and its spectral embedding.
    residuals_ : the longest such row after each round.
    objective_ : it counts only once the constraints hold, and can rise until then.
    """

    growth: float = 2.0
    max_iter: int = 200
    tol: float = 1e-4

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("tol", self.tol)
        check_number("growth", self.growth)
        if self.growth < 1:
            raise InputError(f"growth must be at least 1, not {self.growth}.")

    def _subspace_views(self, samples: Samples, dtype: torch.dtype) -> list[Tensor]:
        self._scaler, self._fitted = fit_scaler(samples, self.scaling, dtype)
        return [off_centre(*view) for view in self._fitted.each_view()]

    def _solve(self, problem: Splitting, penalty: float) -> None:
        self.objective_, self.residuals_, self.converged_ = augmented_lagrangian(
            problem, self._iterations(), penalty, self.growth, self.tol
        )

    def _cut(self, weights: Tensor, generator: torch.Generator) -> Tensor:
        """The normalised cut of the mean of these (n, n) weights and their transpose."""
        # The eigenvalues of so full a graph lie close together, which needs a direct solver.
        weights = weights.double() + MIN_LINK * (float(weights.mean()) or 1)
        embedding = eigh(Graph(weights).normalised_laplacian)[1][:, : self.n_clusters].contiguous()
        return self._read_out_dense(weights + weights.T, embedding, generator)

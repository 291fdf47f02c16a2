"""RMKMC: robust multi-view k-means clustering.

Cai, Nie and Huang, IJCAI 2013. One partition, with centres cᵛ in each view, and view weights a:

    min  Σ_v a_v^γ Σ_i ‖x_iᵛ − cᵛ_label(i)‖    s.t.  a lies on the simplex

The distances are not squared, which is the paper's ℓ2,1 norm.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor

from torch_mvc.baselines.graph_free import GraphFree
from torch_mvc.errors import InputError, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.samples import Samples

MIN_DISTANCE = 1e-4


def distances_to(points: Tensor, centres: Tensor) -> Tensor:
    """(n, k), smoothed at 0 so that a sample on its centre has a finite weight."""
    return torch.cdist(points.double(), centres.double()).square_().add_(MIN_DISTANCE**2).sqrt_()


def update_centres(points: Tensor, centres: Tensor, labels: Tensor, distances: Tensor) -> Tensor:
    """One step toward each cluster's geometric median: the mean weighted by 1/distance."""
    members = torch.zeros_like(distances).scatter_(1, labels[:, None], 1).div_(distances).to(points)
    totals = members.sum(0)[:, None]
    return torch.where(totals > 0, members.T @ points / totals, centres)


@estimator
class RMKMC(GraphFree):
    """k-means over all views, with unsquared distances and learned view weights.

    Parameters
    ----------
    gamma : γ, above 1. The larger, the more even the view weights.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    n_init : restarts of the k-means on the concatenated views that gives the start.
    max_iter : most rounds.
    tol : stop once a round lowers the objective by less than this share.

    Attributes
    ----------
    centres_ : one (k, features) matrix per view, in no particular order.
    view_weights_ : NumPy array of the a_v. A constant view, which would take it all, gets 0.
    """

    _old_defaults: ClassVar[dict[str, Any]] = {"scaling": "unit"}

    gamma: float = 5.0
    max_iter: int = 100
    tol: float = 1e-5

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("gamma", self.gamma)
        check_number("tol", self.tol)
        if self.gamma <= 1:
            raise InputError(f"gamma must be above 1, not {self.gamma}.")

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        return 6 * len(samples) * sum(self.n_features_) * itemsize, "Use fewer features"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, samples = fit_scaler(samples, self.scaling, dtype)
        views = [view.to_dense() for view in samples.views]
        labels, centres, _ = kmeans(torch.cat(views, 1), self.n_clusters, self.n_init, generator)
        self.centres_ = list(centres.split([view.shape[1] for view in views], 1))
        varies = torch.stack([(view != view[0]).any() for view in views])
        varies |= ~varies.any()  # if every view is constant, they all count
        weights = varies.double() / varies.sum()
        distances = torch.stack(list(map(distances_to, views, self.centres_)))

        history, self.converged_ = [torch.inf], False
        for _ in self._iterations():
            state = zip(views, self.centres_, distances, strict=True)
            self.centres_ = [update_centres(x, c, labels, d) for x, c, d in state]
            distances = torch.stack(list(map(distances_to, views, self.centres_)))
            labels = self._nearest(distances, weights)
            errors = distances.gather(2, labels.expand(len(views), -1)[..., None]).sum((1, 2))
            weights = (errors.log() / (1 - self.gamma)).masked_fill(~varies, -torch.inf).softmax(0)
            history.append(float(weights**self.gamma @ errors))
            self.converged_ = history[-2] - history[-1] <= self.tol * history[-1]
            if self.converged_:
                break
        self.objective_, self.view_weights_ = history[1:], weights.cpu().numpy()
        return labels

    def _predict(self, samples: Samples) -> Tensor:
        views = [view.to_dense() for view in self._scaler(samples).views]
        distances = torch.stack(list(map(distances_to, views, self.centres_)))
        return self._nearest(distances, distances.new_tensor(self.view_weights_))

    def _nearest(self, distances: Tensor, weights: Tensor) -> Tensor:
        return torch.tensordot((weights / weights.max()) ** self.gamma, distances, 1).argmin(1)

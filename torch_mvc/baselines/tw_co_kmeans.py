"""TW-Co-k-means: two-level weighted collaborative k-means.

Zhang, Wang, Huang, Zheng and Zhou, Knowledge-Based Systems 2018. Each of the m views has its own
partition Uᵛ, centres cᵛ, a weight w_v, and weights fᵛ on its features:

    min  (1/n) Σ_v w_v Σ_ic ũᵛ_ic Σ_j fᵛ_j (xᵛ_ij − cᵛ_cj)²
         + α Σ_v w_v log w_v + β Σ_vj fᵛ_j log fᵛ_j
    s.t. w and each fᵛ lie on the simplex

Ũᵛ is (1 − η) Uᵛ plus η times the mean of the other views' partitions, and every feature is scaled
to a range of 1. A sample's label is the vote of the Uᵛ, weighted by w.
"""

from dataclasses import field

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from torch_mvc.baselines.graph_free import GraphFree
from torch_mvc.errors import InputError, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.samples import Samples

MIN_RANGE = 1e-5  # a scaled feature with a smaller one is constant but for rounding


def blend(by_view: Tensor, collaboration: float) -> Tensor:
    """(1 − η) times each view's (n, k) matrix, plus η times the mean of the others'."""
    if len(by_view) == 1:
        return by_view
    return by_view.lerp((by_view.sum(0) - by_view) / (len(by_view) - 1), collaboration)


def entropy_weights(costs: Tensor, weight: float, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """Solve  min pᵀcosts + weight Σ p log p  on the simplex. Returns p and the second term."""
    logs = (costs / -weight).masked_fill(~allowed & allowed.any(), -torch.inf).log_softmax(0)
    return logs.exp(), weight * (logs.exp() * logs.nan_to_num()).sum()


@estimator
class TWCoKMeans(GraphFree):
    """k-means in each view, with learned view and feature weights, that heeds the other views.

    Parameters
    ----------
    collaboration : η, from 0 to 1.
    view_entropy, feature_entropy : α and β. The larger, the more even the weights. The defaults
        are the authors' 30 and 60, divided by their 2,000 samples.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    n_init : restarts of the k-means on the concatenated views that gives the start.
    max_iter : most rounds.
    tol : stop once a round lowers the objective by less than this.

    Attributes
    ----------
    centres_ : one (k, features) matrix per view, in no particular order.
    view_weights_, feature_weights_ : w as a NumPy array, and the fᵛ. A constant view or feature,
        which would take the most, gets 0.
    """

    collaboration: float = 0.3
    view_entropy: float = 0.015
    feature_entropy: float = 0.03
    max_iter: int = 100
    tol: float = 1e-6

    _means: list[Tensor] = field(init=False)
    _factors: list[Tensor] = field(init=False)  # 1 / range, or 0 for a constant feature

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("collaboration", self.collaboration)
        check_number("view_entropy", self.view_entropy, positive=True)
        check_number("feature_entropy", self.feature_entropy, positive=True)
        check_number("tol", self.tol)
        if self.collaboration > 1:
            raise InputError(f"collaboration must be at most 1, not {self.collaboration}.")

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        width = 6 * sum(self.n_features_) + 8 * len(samples.views) * self.n_clusters
        return len(samples) * (width + 20 * self.n_init) * itemsize, "Use fewer features"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, samples = fit_scaler(samples, self.scaling, dtype)
        views = [view.to_dense() for view in samples.views]
        ranges = [view.amax(0) - view.amin(0) for view in views]
        self._means = [view.mean(0) for view in views]
        self._factors = [(1 / each).where(each > MIN_RANGE, 0) for each in ranges]
        views = self._in_unit_ranges(views)

        evenly = torch.cat([view / view.shape[1] ** 0.5 for view in views], 1)
        labels = kmeans(evenly, self.n_clusters, self.n_init, generator).labels
        partitions = one_hot(labels, self.n_clusters).to(dtype).expand(len(views), -1, -1)
        varies = torch.stack([factors.any() for factors in self._factors])
        weights = entropy_weights(evenly.new_zeros(len(views)), 1, varies)[0]

        history, self.converged_ = [torch.inf], False
        for _ in self._iterations():
            feature_term = self._update_views(views, blend(partitions, self.collaboration), weights)
            distances = self._distances(views)
            partitions = self._partitions(distances, weights)
            costs = (blend(partitions, self.collaboration) * distances).sum(2).mean(1)
            weights, view_term = entropy_weights(costs, self.view_entropy, varies)
            history.append(float(weights @ costs + view_term + feature_term))
            self.converged_ = history[-2] - history[-1] <= self.tol
            if self.converged_:
                break
        self.objective_, self.view_weights_ = history[1:], weights.cpu().numpy()
        return self._vote(distances)

    def _predict(self, samples: Samples) -> Tensor:
        return self._vote(self._distances(self._in_unit_ranges(self._scaler(samples).views)))

    def _in_unit_ranges(self, views: list[Tensor]) -> list[Tensor]:
        each = zip(views, self._means, self._factors, strict=True)
        return [(view.to_dense() - mean).mul_(factors) for view, mean, factors in each]

    def _update_views(self, views: list[Tensor], members: Tensor, weights: Tensor) -> Tensor:
        """The centres and then the feature weights, given Ũ and w. Returns the term with β."""
        self.centres_, self.feature_weights_, term = [], [], weights.new_zeros(())
        for view, shares, weight, factors in zip(
            views, members, weights, self._factors, strict=True
        ):
            sizes = shares.sum(0)
            centres = shares.T @ view / sizes.where(sizes > 0, 1)[:, None]
            spreads = (view.square().sum(0) - sizes @ centres.square()) / len(view)
            features, entropy = entropy_weights(weight * spreads, self.feature_entropy, factors > 0)
            self.centres_.append(centres)
            self.feature_weights_.append(features)
            term += entropy
        return term

    def _distances(self, views: list[Tensor]) -> Tensor:
        """(m, n, k), the weighted squared distances to the centres."""
        each = zip(views, self.centres_, self.feature_weights_, strict=True)
        return torch.stack(
            [(x.square() @ f)[:, None] - 2 * x @ (c * f).T + c.square() @ f for x, c, f in each]
        )

    def _partitions(self, distances: Tensor, weights: Tensor) -> Tensor:
        """The U-step: (m, n, k), with a 1 in each row."""
        costs = blend(weights[:, None, None] * distances, self.collaboration)
        return one_hot(costs.argmin(2), self.n_clusters).to(distances)

    def _vote(self, distances: Tensor) -> Tensor:
        weights = distances.new_tensor(self.view_weights_)
        return torch.tensordot(weights, self._partitions(distances, weights), 1).argmax(1)

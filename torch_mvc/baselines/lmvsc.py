"""LMVSC: large-scale multi-view subspace clustering in linear time.

Kang, Zhou, Zhao, Shao, Han and Xu, AAAI 2020. With samples in rows, and anchors Aᵛ from k-means:

    min  Σ_v ‖Xᵛ − ZᵛAᵛ‖² + α‖Zᵛ‖²    s.t.  the rows of each Zᵛ lie on the simplex

Each column of the Zᵛ is divided by the root of its sum. k-means then runs on the k leading left
singular vectors of all these columns, which are eigenvectors of a graph that is never formed.
"""

import math
from dataclasses import field

import torch
from torch import Tensor

from torch_mvc.baselines.graph_free import GraphFree
from torch_mvc.errors import check_integer, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.blocks import cached_blocks, random_rows
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.kmeans import kmeans, nearest_centres
from torch_mvc.ops.linalg import eigh, solver_tolerance
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.simplex.directions import SharedDirections
from torch_mvc.ops.simplex.qp import solve_simplex_qps
from torch_mvc.ops.sparse import for_products, group_means, take_rows

DEFAULT_ANCHORS = 50
ROWS_PER_ANCHOR, ANCHOR_RESTARTS = 200, 2


def find_anchors(view: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """The (count, features) means of k-means clusters of random rows, found in their components."""
    rows = random_rows(len(view), ROWS_PER_ANCHOR * count, generator, view.device)
    part = take_rows(view, rows)
    labels = kmeans(Grams([part]).principal_components(count), count, ANCHOR_RESTARTS, generator)[0]
    used, labels = labels.unique(return_inverse=True)  # there are fewer if rows repeat
    return group_means(labels, part, len(used))


def represent(view: Tensor, anchors: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """Zᵛ, and its terms of the objective."""
    # What lies outside the anchors' span is the same for every Zᵛ.
    basis, corners = torch.linalg.qr(anchors.T)
    points = for_products(view) @ basis
    value = (squared_lengths(view) - squared_lengths(points)).relu_().sum(dtype=torch.float64)
    centre = corners.mean(1)
    corners, points = ((each - centre) / math.sqrt(alpha) for each in (corners.T, points))

    weights = points.new_zeros(len(points), len(anchors))
    for rows in cached_blocks(len(points), len(anchors), points.device):
        directions, costs = SharedDirections(corners, points[rows]), weights[rows]
        dual = points.new_zeros(len(costs), points.shape[1] + 1)
        solution = solve_simplex_qps(directions, costs, dual, solver_tolerance(points.dtype))
        weights[rows] = solution.weights
        value += alpha * solution.value.sum()
    return weights, value


@estimator
class LMVSC(GraphFree):
    """Spectral clustering of the samples' weights on a few anchors in each view.

    Parameters
    ----------
    n_anchors : anchors per view, at most one per sample. None takes 50, or k if that is more.
    alpha : α. The larger, the more anchors a sample is spread over.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    n_init : restarts of the final k-means.
    max_iter : most steps of that k-means.

    Attributes
    ----------
    anchors_ : one (anchors, features) matrix per view.
    embedding_ : (n, k), the singular vectors.
    objective_ : the minimum, as its only entry.
    """

    n_anchors: int | None = None
    alpha: float = 1.0

    _axes: Tensor = field(init=False)  # from the Zᵛ, side by side, to the embedding
    _centres: Tensor = field(init=False)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_anchors is not None:
            check_integer("n_anchors, if it is not None,", self.n_anchors, self.n_clusters)
        check_number("alpha", self.alpha, positive=True)

    def _count_anchors(self, n_samples: int) -> int:
        return min(self.n_anchors or max(DEFAULT_ANCHORS, self.n_clusters), n_samples)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, m, count = len(samples), len(samples.views), self._count_anchors(len(samples))
        weights = n * count * ((2 * m + 3) * itemsize + 8 * m) + 32 * (m * count) ** 2
        rest = (12 * count * sum(self.n_features_) + 20 * n * self.n_init) * itemsize
        return weights + rest + 2 * samples.n_bytes(itemsize), "Use fewer anchors"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, samples = fit_scaler(samples, self.scaling, dtype)
        count, k = self._count_anchors(len(samples)), self.n_clusters
        self.anchors_ = [find_anchors(view, count, generator) for view in samples.views]
        weights, value = self._represent(samples)
        self.objective_ = [value]

        totals = weights.sum(0)
        scale = totals.rsqrt().where(totals > 0, 0)[:, None]
        squares, vectors = eigh(scale * (weights.T @ weights) * scale.T)
        usable = squares[-k:] > torch.finfo(dtype).eps * squares[-1]
        self._axes = scale * vectors[:, -k:] * squares[-k:].rsqrt().where(usable, 0)
        self.embedding_ = (weights @ self._axes).to(dtype)
        result = kmeans(self.embedding_, k, self.n_init, generator, self.max_iter)
        self._centres, self.converged_ = result.centres, result.converged
        return result.labels

    def _predict(self, samples: Samples) -> Tensor:
        points = self._represent(self._scaler(samples))[0] @ self._axes
        return nearest_centres(points.to(self._centres), self._centres[None])[1][0]

    def _represent(self, samples: Samples) -> tuple[Tensor, float]:
        """The Zᵛ side by side in float64, and the objective."""
        pairs = zip(samples.views, self.anchors_, strict=True)
        weights, values = zip(*(represent(*pair, self.alpha) for pair in pairs), strict=True)
        return torch.cat(weights, 1).double(), float(sum(values))

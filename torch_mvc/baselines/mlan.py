"""MLAN: multi-view learning with adaptive neighbours.

Nie, Cai and Li, AAAI 2017:

    min  Σ_v √(Σ_ij ‖x_iᵛ − x_jᵛ‖² s_ij) + α‖S‖² + 2λ tr(FᵀL_S F)
    s.t. the rows of S lie on the simplex,  FᵀF = I

α is the mean of the values that would give each sample `n_neighbors` links.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained, adaptive_neighbours
from torch_mvc.inputs import RandomState
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.simplex_qp import project_simplex


class MLAN(RankConstrained):
    """One neighbour graph with k components, learned from all views' distances.

    Parameters
    ----------
    n_neighbors : links per sample at the start.
    rank_weight : a fixed λ. None adapts it, and stops as soon as S has k components.
    n_init : restarts of the k-means on F, which finds the components if there are k.
    max_iter : most rounds.
    tol : with a fixed λ, stop once a round lowers the objective by less than this share.

    Attributes
    ----------
    affinity_, embedding_ : S and F.
    view_weights_ : NumPy array of the weights that the square roots imply, scaled to sum to 1.
    n_components_, rank_weight_ : the components of S, and the last λ.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_neighbors: int = 10,
        rank_weight: float | None = None,
        n_init: int = 20,
        max_iter: int = 50,
        tol: float = 1e-4,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "float32",
        random_state: RandomState = None,
        verbose: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.rank_weight = rank_weight
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def _problem(self, views: list[Tensor], others: Tensor, count: int) -> Problem:
        distances = torch.stack([squared_distances(view) for view in views])

        def roots(affinity: Tensor) -> Tensor:
            return (distances.flatten(1) @ affinity.flatten()).sqrt()

        start, _ = adaptive_neighbours(distances.mean(0), count)
        weighted = torch.tensordot(0.5 / roots(start).clamp_min(1e-6), distances, 1)
        alpha = float(adaptive_neighbours(weighted, count)[1].mean())

        def update(weights: Tensor, penalties: Tensor) -> Tensor:
            costs = torch.tensordot(weights, distances, 1).add_(penalties)
            return project_simplex(costs.div_(-2 * alpha), others)

        return Problem(
            start, alpha, roots, lambda affinity: alpha * affinity.square().sum(), update
        )

"""MLAN: multi-view learning with adaptive neighbours.

Nie, Cai and Li, AAAI 2017:

    min  Σ_v √(Σ_ij ‖x_iᵛ − x_jᵛ‖² s_ij) + α‖S‖² + 2λ tr(FᵀL_S F)
    s.t. the rows of S lie on the simplex,  FᵀF = I

α is the mean of the values that would give each sample `n_neighbors` links.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained, adaptive_neighbours
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.simplex_qp import project_simplex


class MLAN(RankConstrained):
    """One neighbour graph with k components, learned from all views' distances.

    The parameters and attributes are those of `RankConstrained`.
    """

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

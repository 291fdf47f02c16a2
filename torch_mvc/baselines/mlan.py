"""MLAN: multi-view learning with adaptive neighbours.

Nie, Cai and Li, AAAI 2017:

    min  Σ_v √(Σ_ij ‖x_iᵛ − x_jᵛ‖² s_ij) + α‖S‖² + 2λ tr(FᵀL_S F)
    s.t. the rows of S lie on the simplex,  FᵀF = I

α is the mean of the values that would give each sample `n_neighbors` links.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained, weighted_sum
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.neighbours import Nearest, adaptive_links
from torch_mvc.ops.neighbours.links import adaptive_gaps
from torch_mvc.ops.simplex.projection import project_simplex


@estimator
class MLAN(RankConstrained):
    """One neighbour graph with k components, learned from all views' distances.

    The parameters and attributes are those of `RankConstrained`.
    """

    def _problem(self, views: list[Tensor], others: Tensor, count: int) -> Problem:
        distances = [squared_distances(view) for view in views]

        def roots(affinity: Tensor) -> Tensor:
            return torch.stack([(each * affinity).sum() for each in distances]).sqrt()

        def nearest(weights: Tensor) -> Nearest:
            return Nearest.from_distances(weighted_sum(weights, distances), count + 1)

        equal = others.new_full((len(views),), 1 / len(views))
        start = adaptive_links(nearest(equal)).matrix().to_dense()
        # Row i would have exactly `count` links if α were half the sum of its gaps.
        alpha = float(adaptive_gaps(nearest(0.5 / roots(start).clamp_min(1e-6))).sum(1).mean()) / 2

        def weigh(affinity: Tensor) -> tuple[Tensor, Tensor]:
            terms = roots(affinity)
            return 0.5 / terms.clamp_min(1e-6), terms.sum() + alpha * affinity.square().sum()

        def update(weights: Tensor, penalties: Tensor) -> Tensor:
            costs = weighted_sum(weights, distances).add_(penalties)
            return project_simplex(costs.div_(-2 * alpha), others)

        return Problem(start, alpha, weigh, update)

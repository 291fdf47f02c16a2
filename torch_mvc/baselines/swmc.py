"""SwMC: self-weighted multi-view clustering with multiple graphs.

Nie, Li and Li, IJCAI 2017. With Aᵛ the adaptive-neighbour graph of view v:

    min  Σ_v ‖S − Aᵛ‖ + 2λ tr(FᵀL_S F)    s.t.  the rows of S lie on the simplex,  FᵀF = I
"""

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained, adaptive_neighbours
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.simplex_qp import project_simplex


class SwMC(RankConstrained):
    """The graph with k components that is nearest to all views' own graphs.

    The parameters and attributes are those of `RankConstrained`.
    """

    def _problem(self, views: list[Tensor], others: Tensor, count: int) -> Problem:
        graphs = torch.stack(
            [adaptive_neighbours(squared_distances(view), count)[0] for view in views]
        )

        def roots(affinity: Tensor) -> Tensor:
            # The floor gives a single view, whose graph S starts from, a finite weight.
            return (
                torch.stack([(affinity - graph).square().sum() for graph in graphs])
                .add(1e-4)
                .sqrt()
            )

        def update(weights: Tensor, penalties: Tensor) -> Tensor:
            target = torch.tensordot(weights, graphs, 1).sub_(penalties, alpha=0.5)
            return project_simplex(target.div_(weights.sum()), others)

        start = graphs.mean(0)
        multiplier = float((0.5 / roots(start)).sum())
        return Problem(start, multiplier, roots, lambda affinity: affinity.new_zeros(()), update)

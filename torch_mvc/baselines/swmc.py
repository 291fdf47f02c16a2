"""SwMC: self-weighted multi-view clustering with multiple graphs.

Nie, Li and Li, IJCAI 2017. With Aᵛ the adaptive-neighbour graph of view v:

    min  Σ_v ‖S − Aᵛ‖ + 2λ tr(FᵀL_S F)    s.t.  the rows of S lie on the simplex,  FᵀF = I
"""

from functools import partial

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained, weighted_sum
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.neighbours import NeighbourIndex, adaptive_links
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.simplex.projection import project_simplex


def distances_to_graphs(affinity: Tensor, graphs: list[Tensor]) -> Tensor:
    """Each ‖S − Aᵛ‖. A floor gives a single view, whose graph S starts from, a finite weight."""
    return (torch.stack([(affinity - graph).square().sum() for graph in graphs]) + 1e-4).sqrt()


def nearest_graph(
    graphs: list[Tensor], weights: Tensor, penalties: Tensor, allowed: Tensor
) -> Tensor:
    """The S-step:  min Σ_v w_v ‖S − Aᵛ‖² + Σ_ij penalties_ij s_ij,  on the allowed links."""
    target = weighted_sum(weights, graphs).sub_(penalties, alpha=0.5)
    return project_simplex(target.div_(weights.sum()), allowed)


@estimator
class SwMC(RankConstrained):
    """The graph with k components that is nearest to all views' own graphs.

    The parameters and attributes are those of `RankConstrained`.
    """

    def _problem(self, views: list[Tensor], others: Tensor, count: int) -> Problem:
        nearest = (NeighbourIndex(Samples.of_view(view)).query(count + 1) for view in views)
        graphs = [adaptive_links(each).matrix().to_dense() for each in nearest]

        def weigh(affinity: Tensor) -> tuple[Tensor, Tensor]:
            norms = distances_to_graphs(affinity, graphs)
            return 0.5 / norms, norms.sum()

        start, update = torch.stack(graphs).mean(0), partial(nearest_graph, graphs, allowed=others)
        return Problem(start, float(weigh(start)[0].sum()), weigh, update)

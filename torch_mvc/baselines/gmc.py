"""GMC: graph-based multi-view clustering.

Wang, Yang and Liu, TKDE 2020. Each view's graph Sᵛ is learned together with a unified graph U:

    min  Σ_v (Σ_ij dᵛ_ij sᵛ_ij + Σ_i βᵛ_i ‖sᵛ_i‖² + ‖U − Sᵛ‖) + 2λ tr(FᵀL_U F)
    s.t. the rows of U and the Sᵛ lie on the simplex,  FᵀF = I

A row of Sᵛ has weights only on the sample's nearest neighbours, and βᵛ_i is the value that would
use them all. U has only the links that some Sᵛ has. The authors standardise each sample, so dᵛ is
the squared distance times the number of features.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained
from torch_mvc.baselines.swmc import distances_to_graphs, nearest_graph
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.neighbours import Links, NeighbourIndex, adaptive_links
from torch_mvc.ops.neighbours.links import adaptive_gaps
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.simplex.projection import project_simplex


class ViewGraph:
    """One Sᵛ, as (n, count) weights on each sample's neighbours."""

    def __init__(self, view: Tensor, count: int) -> None:
        nearest = NeighbourIndex(Samples.of_view(view)).query(count + 1)
        self.columns, self.weights = adaptive_links(nearest)
        self.distances = view.shape[1] * nearest.distances[:, :-1]
        self.ridge = view.shape[1] * adaptive_gaps(nearest).sum(1, keepdim=True) / 2  # β

    def update_(self, unified: Tensor, weight: Tensor) -> None:
        """The Sᵛ-step, with `weight` ‖U − Sᵛ‖² in the place of the norm."""
        pull = weight * unified.gather(1, self.columns) - self.distances / 2
        self.weights = project_simplex(pull / (self.ridge + weight), torch.ones_like(pull))

    def cost(self) -> Tensor:
        return (self.weights * (self.distances + self.ridge * self.weights)).sum()

    def matrix(self) -> Tensor:
        return Links(self.columns, self.weights).matrix().to_dense()


@estimator
class GMC(RankConstrained):
    """A graph with k components, and neighbour graphs of the views that are drawn toward it.

    The parameters and attributes are those of `RankConstrained`.
    """

    n_neighbors: int = 15

    def _problem(self, views: list[Tensor], others: Tensor, count: int) -> Problem:
        graphs = [ViewGraph(view, count) for view in views]
        matrices = [graph.matrix() for graph in graphs]
        start = torch.stack(matrices).mean(0)
        allowed = start.sign()

        def weigh(unified: Tensor) -> tuple[Tensor, Tensor]:
            norms = distances_to_graphs(unified, matrices)
            return 0.5 / norms, norms.sum() + sum(graph.cost() for graph in graphs)

        def update(weights: Tensor, penalties: Tensor) -> Tensor:
            unified = nearest_graph(matrices, weights, penalties, allowed)
            for v, graph in enumerate(graphs):
                graph.update_(unified, weights[v])
                matrices[v] = graph.matrix()
            return unified

        return Problem(start, 1, weigh, update)

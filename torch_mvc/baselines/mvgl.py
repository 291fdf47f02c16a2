"""MVGL: graph learning for multi-view clustering.

Zhan, Zhang, Guan and Wang, IEEE Transactions on Cybernetics 2018. First, each view's graph on its
nearest neighbours is driven to k components:

    min  ‖Sᵛ‖² + 2λ tr(FᵀL_Sᵛ F)

Then one graph A is fitted to them, on the links that they have, with view weights for each sample:

    min  Σ_i ‖a_i − Σ_v w_iv sᵛ_i‖² + 2λ tr(FᵀL_A F)    s.t.  Σ_v w_iv = 1

The rows of every graph lie on the simplex, and FᵀF = I. A weight w_iv can be negative.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained, descend
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.graph import components
from torch_mvc.ops.linalg import shifted_inverses
from torch_mvc.ops.neighbours import TIE, NeighbourIndex, adaptive_links, equal_links
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.simplex.projection import project_simplex

VIEW_ROUNDS = 30
RIDGE = 1e-6  # where several weights fit a sample equally well, this picks the most even


def view_graph(view: Tensor, count: int, n_clusters: int) -> Tensor:
    """Sᵛ, made symmetric. Neighbours that form k components or more, or all coincide, stay."""
    nearest = NeighbourIndex(Samples.of_view(view)).query(count + 1)
    graph = equal_links(nearest.first(count)).matrix().to_dense()
    if nearest.distances[:, :count].max() > TIE and components(graph)[0] < n_clusters:
        columns, allowed = nearest.columns[:, :count], graph.new_ones(len(graph), count)

        def update(weights: Tensor, penalties: Tensor) -> Tensor:
            links = project_simplex(penalties.gather(1, columns) / -2, allowed)
            return torch.zeros_like(penalties).scatter_(1, columns, links)

        start = adaptive_links(nearest).matrix().to_dense()
        problem = Problem(start, 1, lambda s: (s.new_ones(1), s.square().sum()), update)
        graph = descend(problem, n_clusters, range(VIEW_ROUNDS)).graph.affinity.to_dense()
    return (graph + graph.T) / 2


def sample_weights(affinity: Tensor, graphs: Tensor) -> tuple[Tensor, Tensor]:
    """The w-step: (n, m) weights and the first term. graphs: (n, m, n), the rows of the Sᵛ."""
    misfits = affinity[:, None] - graphs
    grams = (misfits @ misfits.mT).double()
    weights = shifted_inverses(grams, RIDGE).sum(2)
    weights /= weights.sum(1, keepdim=True)
    return weights.to(affinity), (weights[:, None] @ grams @ weights[..., None]).sum()


@estimator
class MVGL(RankConstrained):
    """A graph with k components that is fitted to such a graph of each view.

    The parameters and attributes are those of `RankConstrained`. `rank_weight` is the second λ,
    and `view_weights_` the mean over the samples.
    """

    n_neighbors: int = 15

    def _problem(self, views: list[Tensor], others: Tensor, count: int) -> Problem:
        graphs = torch.stack([view_graph(view, count, self.n_clusters) for view in views], 1)
        start = graphs.mean(1)
        allowed = start.sign()

        def update(weights: Tensor, penalties: Tensor) -> Tensor:
            fused = (weights[:, None] @ graphs)[:, 0]
            return project_simplex(fused.sub_(penalties, alpha=0.5), allowed)

        return Problem(start, 1, lambda affinity: sample_weights(affinity, graphs), update)

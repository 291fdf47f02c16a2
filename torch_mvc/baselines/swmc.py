"""SwMC: self-weighted multi-view clustering with multiple graphs.

Nie, Li and Li, IJCAI 2017. With Aᵛ the adaptive-neighbour graph of view v:

    min  Σ_v ‖S − Aᵛ‖ + 2λ tr(FᵀL_S F)    s.t.  the rows of S lie on the simplex,  FᵀF = I
"""

import torch
from torch import Tensor

from torch_mvc.baselines.rank_constrained import Problem, RankConstrained, adaptive_neighbours
from torch_mvc.inputs import RandomState
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.simplex_qp import project_simplex


class SwMC(RankConstrained):
    """The graph with k components that is nearest to all views' own graphs.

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

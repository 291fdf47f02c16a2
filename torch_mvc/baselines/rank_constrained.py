"""What MLAN and SwMC share: a graph S that is driven to have exactly k connected components.

Both add 2λ tr(FᵀL_S F) = λ Σ_ij s_ij ‖f_i − f_j‖² to their objective. λ doubles while S has too
few components and halves while it has too many.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.errors import check_integer, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.graph import Graph, components
from torch_mvc.ops.linalg import identity
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import sparse_if_faster
from torch_mvc.ops.spectral import laplacian_eigenvectors


class Problem(NamedTuple):
    """A method's own terms. Each view's term is a square root, which reweighting minimises."""

    start: Tensor  # (n, n), the first S
    multiplier: float  # the first λ
    roots: Callable[[Tensor], Tensor]  # S -> each view's term
    rest: Callable[[Tensor], Tensor]  # S -> the other terms
    update: Callable[[Tensor, Tensor], Tensor]  # view weights, λ‖f_i − f_j‖² -> the next S


def weighted_sum(weights: Tensor, matrices: list[Tensor]) -> Tensor:
    """Not as one matrix product, whose sides a GPU limits to 2³¹ entries."""
    total = torch.zeros_like(matrices[0])
    for weight, matrix in zip(weights.tolist(), matrices, strict=True):
        total.add_(matrix, alpha=weight)
    return total


@estimator
class RankConstrained(NearestLinks):
    """A graph with exactly k components.

    Parameters
    ----------
    n_neighbors : links per sample at the start.
    rank_weight : a fixed λ. None adapts it, and stops as soon as S has k components.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    search : "exact" or "approximate" nearest neighbours. "auto" is exact where that is cheap.
    n_init : restarts of the k-means on F, which finds the components if there are k.
    max_iter : most rounds.
    tol : with a fixed λ, stop once a round lowers the objective by less than this share.

    Attributes
    ----------
    affinity_, embedding_ : S and F.
    view_weights_ : NumPy array of the weights that the square roots imply, scaled to sum to 1.
    n_components_, rank_weight_ : the components of S, and the last λ.
    """

    n_neighbors: int = 10
    rank_weight: float | None = None
    max_iter: int = 50
    tol: float = 1e-4

    @abstractmethod
    def _problem(self, views: list[Tensor], others: Tensor, count: int) -> Problem:
        """others: (n, n), 0 on the diagonal and else 1. count: neighbours at the start."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_neighbors", self.n_neighbors)
        check_number("tol", self.tol)
        if self.rank_weight is not None:
            check_number("rank_weight", self.rank_weight)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        graphs = (len(samples.views) + 10) * len(samples) ** 2
        return graphs * itemsize + samples.n_bytes(itemsize), "Use a method that scales"

    def _connected_problem(self, views: list[Tensor], others: Tensor) -> Problem:
        """λ can only cut links, so the start must not have more than k components."""
        count = self.n_neighbors
        problem = self._problem(views, others, min(count, len(others) - 1))
        while count < len(others) and components(problem.start)[0] > self.n_clusters:
            count *= 2
            problem = self._problem(views, others, min(count, len(others) - 1))
        if count > self.n_neighbors:
            self.notes_.append(f"It took {count} neighbours to have at most k components.")
        return problem

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, self._fitted = fit_scaler(samples, self.scaling, dtype)
        views, k, adapts = self._fitted.views, self.n_clusters, self.rank_weight is None
        problem = self._connected_problem(views, 1 - identity(len(samples), views[0]))
        multiplier = problem.multiplier if self.rank_weight is None else self.rank_weight
        roots = problem.roots(problem.start)
        _, embedding = laplacian_eigenvectors(Graph(sparse_if_faster(problem.start)), k)

        history, self.converged_ = [torch.inf], False
        for _ in self._iterations():
            weights = 0.5 / roots.clamp_min(1e-6)
            affinity = problem.update(weights, multiplier * squared_distances(embedding))
            graph = Graph(sparse_if_faster(affinity))
            self.n_components_, self.rank_weight_ = components(graph.affinity)[0], multiplier
            # With more than k components F is not unique, so the last one stays.
            if self.n_components_ <= k:
                _, embedding = laplacian_eigenvectors(graph, k, embedding)
            roots = problem.roots(affinity)
            cut = (affinity * squared_distances(embedding)).sum()
            history.append(float(roots.sum() + problem.rest(affinity) + multiplier * cut))
            if adapts and self.n_components_ != k:
                multiplier *= 2 if self.n_components_ < k else 0.5
            elif adapts or abs(history[-2] - history[-1]) <= self.tol * history[-1]:
                self.converged_ = True
                break
        self.objective_, self.view_weights_ = history[1:], (weights / weights.sum()).cpu().numpy()
        return self._read_out(graph, embedding, generator)

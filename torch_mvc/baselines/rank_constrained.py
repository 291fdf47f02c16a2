"""What MLAN, SwMC, GMC and MVGL share: a graph S that is driven to have exactly k components.

All add 2λ tr(FᵀL_S F) = λ Σ_ij s_ij ‖f_i − f_j‖² to their objective. λ doubles while S has too
few components and halves while it has too many.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.errors import InputError, check_integer, check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.graph import Graph, components
from torch_mvc.ops.linalg import identity
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import sparse_if_faster
from torch_mvc.ops.spectral import laplacian_eigenvectors


class Problem(NamedTuple):
    """A method's own terms."""

    start: Tensor  # (n, n), the first S
    multiplier: float  # the first λ
    weigh: Callable[[Tensor], tuple[Tensor, Tensor]]  # S -> view weights, and the own terms' value
    update: Callable[[Tensor, Tensor], Tensor]  # view weights, λ‖f_i − f_j‖² -> the next S


class Descent(NamedTuple):
    graph: Graph  # S
    embedding: Tensor  # F
    weights: Tensor  # (..., views), those that gave S
    multiplier: float  # the λ that gave S
    n_components: int
    objective: list[float]
    converged: bool


def descend(
    problem: Problem, k: int, rounds: Iterable[int], fixed: float | None = None, tol: float = 0
) -> Descent:
    """Update the weights, S and F in turn, until S has k components.

    With a `fixed` λ, go on until a round lowers the objective by less than the share `tol`.
    """
    multiplier = problem.multiplier if fixed is None else fixed
    weights, _ = problem.weigh(problem.start)
    _, embedding = laplacian_eigenvectors(Graph(sparse_if_faster(problem.start)), k)
    distances, history = squared_distances(embedding), [torch.inf]
    for _ in rounds:
        affinity = problem.update(weights, multiplier * distances)
        graph = Graph(sparse_if_faster(affinity))
        count = components(graph.affinity)[0]
        if count <= k:  # with more components F is not unique, so the last one stays
            _, embedding = laplacian_eigenvectors(graph, k, embedding)
            distances = squared_distances(embedding)
        next_weights, value = problem.weigh(affinity)
        history.append(float(value + multiplier * (affinity * distances).sum()))
        done = count == k if fixed is None else abs(history[-2] - history[-1]) <= tol * history[-1]
        descent = Descent(graph, embedding, weights, multiplier, count, history[1:], done)
        if done:
            break
        weights = next_weights
        if fixed is None:
            multiplier *= 2 if count < k else 0.5
    return descent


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
    view_weights_ : NumPy array of the weights of the views, scaled to sum to 1.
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
        return self._square_memory(samples, (2 * len(samples.views) + 12) * itemsize)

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
        if len(samples) < 2:
            raise InputError(f"{type(self).__name__} needs at least 2 samples.")
        self._scaler, self._fitted = fit_scaler(samples, self.scaling, dtype)
        views = self._fitted.views
        problem = self._connected_problem(views, 1 - identity(len(samples), views[0]))
        descent = descend(problem, self.n_clusters, self._iterations(), self.rank_weight, self.tol)
        self.objective_, self.converged_ = descent.objective, descent.converged
        self.n_components_, self.rank_weight_ = descent.n_components, descent.multiplier
        weights = descent.weights.reshape(-1, len(views)).sum(0)
        self.view_weights_ = (weights / weights.sum()).cpu().numpy()
        return self._read_out(descent.graph, descent.embedding, generator)

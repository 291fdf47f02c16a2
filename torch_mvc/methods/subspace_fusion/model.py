"""Multi-view clustering by subspace fusion.

Each of the m views writes every sample as a convex combination of the others, and a consensus Z
stays near the weighted mean of these graphs Zᵛ. With samples in rows, eqs. (2) and (5) give

    min  Σ_v (α‖Xᵛ − ZᵛXᵛ‖² + ρ‖Zᵛ‖²) + m‖Z − Σ_v r_v Zᵛ‖² + β tr(FᵀL_Z F)
    s.t. r and the rows of Z and the Zᵛ lie on the simplex,  diagonals are 0,  FᵀF = I

A graph is an (n, w) matrix of weights on each sample's candidates. Where a sample lacks view v,
its row and column are zero in Zᵛ, and there Z − Σ_v r_v Zᵛ = Σ_v r_v (Z − Zᵛ) has no term for v.
The low-rank form, which the paper leaves to future work, adds γ‖Z‖_*.
docs/subspace-fusion.md lists the departures from the paper.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.subspace_fusion.candidates import Candidates
from torch_mvc.methods.subspace_fusion.low_rank import LowRankConsensus, nuclear_norm
from torch_mvc.methods.subspace_fusion.view_graph import FreeViewGraph, ViewGraph
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.simplex.directions import OwnDirections
from torch_mvc.ops.simplex.projection import project_simplex
from torch_mvc.ops.simplex.qp import solve_simplex_qps
from torch_mvc.ops.spectral import laplacian_eigenvectors

ViewGraphs = Sequence[ViewGraph | FreeViewGraph]
MIN_SHARE = 0.01  # keeps the Z-step regular where only views of weight 0 can carry a link


@dataclass(frozen=True)
class Problem:
    samples: Samples
    candidates: Candidates
    n_clusters: int
    alpha: float
    beta: float
    ridge: float  # ρ
    low_rank: float = 0  # γ

    @cached_property
    def allowed(self) -> Tensor:
        """The links that some view can carry. A sample that has none may take any link."""
        present = self.samples.present
        allowed = torch.stack([self.candidates.allowed(each) for each in present.T]).any(0)
        return allowed | (self.candidates.allowed(present.any(1)) & ~allowed.any(1, keepdim=True))


class State(NamedTuple):
    graphs: ViewGraphs  # the Zᵛ, which a step changes in place
    view_weights: list[float]  # r
    consensus: Tensor  # Z, on the candidates
    graph: Graph  # the same Z, on all samples
    spectrum: Tensor  # the k lowest eigenvalues of L_Z, whose sum is tr(FᵀL_Z F)
    embedding: Tensor  # F, (n, k)


def initialise(problem: Problem) -> State:
    """The Zᵛ from eq. (2), and Z as their mean, in which a view that says little counts less."""
    candidates, k, views = problem.candidates, problem.n_clusters, problem.samples.each_view()
    graphs = [ViewGraph(*view, candidates, problem.alpha, problem.ridge) for view in views]

    def start_from(weights: list[float], guess: Tensor | None) -> State:
        # There is no F yet, so there are no penalties.
        consensus = update_consensus(*fuse(graphs, weights), 0, problem.allowed)
        return update_embedding(problem, graphs, weights, consensus, guess)

    state = start_from([1 / len(graphs)] * len(graphs), None)
    weights = initial_view_weights(graphs, candidates.squared_distances(state.embedding), k)
    return start_from(weights, state.embedding) if min(weights) < max(weights) else state


def step(problem: Problem, state: State) -> State:
    """One round: Z by eq. (6), r by eq. (11), the Zᵛ by eq. (12), and then F."""
    graphs, m = state.graphs, len(state.graphs)
    penalties = problem.beta * problem.candidates.squared_distances(state.embedding) / (4 * m)
    fused, shares = fuse(graphs, state.view_weights)
    consensus = update_consensus(fused, shares, penalties, problem.allowed)
    if problem.low_rank:
        linear, curvature = fused * shares - penalties, shares.clamp_min(MIN_SHARE) ** 2
        terms = linear, curvature, problem.allowed, problem.low_rank / m
        consensus = LowRankConsensus(*terms, problem.candidates).solve(consensus)
    # With missing views, r would go to one view, since samples that lack it then cost nothing.
    weights = (
        update_view_weights(consensus, graphs)
        if problem.samples.is_complete
        else state.view_weights
    )
    update_view_graphs_(graphs, consensus, weights, problem.ridge, fusion=m)
    return update_embedding(problem, graphs, weights, consensus, state.embedding)


def objective(problem: Problem, state: State) -> float:
    """Eqs. (2) and (5), as at the top of this file."""
    graphs = state.graphs
    own = sum(g.error + problem.ridge * g.weights.square().sum(dtype=torch.float64) for g in graphs)
    fusion = misfit_of(state.consensus, graphs, state.view_weights).square_().sum()
    if problem.low_rank:
        own += problem.low_rank * nuclear_norm(problem.candidates.dense(state.consensus))
    return float(own + len(graphs) * fusion + problem.beta * state.spectrum.sum())


def fuse(graphs: ViewGraphs, view_weights: list[float]) -> tuple[Tensor, Tensor]:
    """G = Σ_v r_v Zᵛ, and for each link the share of r in the views that can carry it."""
    fused = torch.zeros_like(graphs[0].weights)
    shares = torch.zeros_like(fused)
    for graph, weight in zip(graphs, view_weights, strict=True):
        fused.add_(graph.weights, alpha=weight)
        shares.add_(graph.allowed, alpha=weight)
    return fused, shares


def misfit_of(consensus: Tensor, graphs: ViewGraphs, view_weights: list[float]) -> Tensor:
    """Z − Σ_v r_v Zᵛ."""
    fused, shares = fuse(graphs, view_weights)
    return shares.mul_(consensus).sub_(fused)


def initial_view_weights(graphs: ViewGraphs, distances: Tensor, n_clusters: int) -> list[float]:
    """Equal weights, but lower for a view that says less than half as much about F as the best.

    What a view says is how much shorter its links are, in F, than its links would be by chance.
    distances: (n, w), the ‖f_i − f_j‖², whose mean over all pairs is 2(k − 1)/n.
    """

    def length(links: Tensor) -> Tensor:
        return (links * distances).sum() / links.sum()

    # Candidates are near each other already, which is no merit of a view that links to them.
    savings = torch.stack([length(g.allowed) - length(g.weights) for g in graphs])
    mean = 2 * max(n_clusters - 1, 1) / len(distances)
    gains = (savings.double() / mean).nan_to_num(0).clamp_min(1e-3)
    gains = gains.clamp_max(gains.max() / 2)
    return (gains / gains.sum()).tolist()


def update_consensus(
    fused: Tensor, shares: Tensor, penalties: Tensor | float, allowed: Tensor
) -> Tensor:
    """Z-step, eq. (6): each row of G − (β/4m)Δ, projected on the simplex.

    penalties: (n, w), the (β/4m)‖f_i − f_j‖². The shares are 1 unless views are missing.
    """
    return project_simplex(fused * shares - penalties, allowed / shares.clamp_min(MIN_SHARE) ** 2)


def update_view_weights(consensus: Tensor, graphs: ViewGraphs) -> list[float]:
    """r-step, eq. (11):  min ‖Σ_v r_v (Z − Zᵛ)‖²  on the simplex. Ties go to equal weights."""
    misfits = torch.stack([consensus * graph.allowed - graph.weights for graph in graphs], 1)
    values, vectors = eigh((misfits @ misfits.mT).sum(0, dtype=torch.float64).cpu())
    # The solver adds ‖r‖². At this scale, that term only settles what rounding cannot.
    resolution = 1e-8 * values[-1] + 1e-10
    directions = OwnDirections((vectors * (values.relu() / resolution).sqrt())[None])
    zeros = values.new_zeros(1, len(graphs) + 1)
    return solve_simplex_qps(directions, zeros[:, 1:], zeros, 1e-12).weights[0].tolist()


def update_view_graphs_(
    graphs: ViewGraphs, consensus: Tensor, view_weights: list[float], ridge: float, fusion: float
) -> None:
    """Zᵛ-step, eq. (12), for one view after another.

    fusion: the weight of that term, which is m, but 1 in eq. (14). Without a ridge, the step is
    singular at r_v = 0. There a proximal term keeps Zᵛ near its old value, and the descent holds.
    """
    misfit = misfit_of(consensus, graphs, view_weights)
    for graph, weight in zip(graphs, view_weights, strict=True):
        misfit.add_(graph.weights, alpha=weight)  # now the paper's A
        curvature = ridge + fusion * weight**2
        proximal = max(graph.MIN_CURVATURE - curvature, 0)
        pull = (fusion * weight * misfit).add_(graph.weights, alpha=proximal)
        graph.solve(curvature + proximal, pull)
        misfit.sub_(graph.weights, alpha=weight)


def update_embedding(
    problem: Problem,
    graphs: ViewGraphs,
    view_weights: list[float],
    consensus: Tensor,
    guess: Tensor | None,
) -> State:
    """F-step, which completes a state: the lowest eigenvectors of L_Z."""
    graph = problem.candidates.graph(consensus)
    spectrum, embedding = laplacian_eigenvectors(graph, problem.n_clusters, guess)
    return State(graphs, view_weights, consensus, graph, spectrum, embedding)

"""DiMCLES and MCLES: multi-view clustering in a latent embedded space.

Zhang, Li and Ge, "Diversity-induced multi-view clustering in latent embedded space", Journal of
Nanjing University 59(3), 2023. With samples in rows, its eq. (3) reads

    min  Σ_v ‖Xᵛ − RPᵛᵀ‖² + λ Σ_{u<v} HSIC(Pᵘ, Pᵛ) + α‖R − ZR‖² + β‖Z‖² + γ tr(FᵀL_Z F)
    s.t. the columns of the stacked Pᵛ have length ≤ 1,  the rows of Z lie on the simplex,  FᵀF = I

where HSIC(Pᵘ, Pᵛ) = tr(HKᵘHKᵛ), Kᵛ = PᵛᵀPᵛ, and H centres. MCLES is the case λ = 0.
Where a sample lacks a view, its row drops out of that view's first term.
docs/dimcles.md lists the departures from the paper.
"""

import math
from typing import NamedTuple

from torch import Tensor

from torch_mvc.methods.dimcles.confinement import NO_LIMIT, Limit
from torch_mvc.methods.dimcles.latent import update_latent
from torch_mvc.methods.dimcles.patterns import Patterns
from torch_mvc.methods.dimcles.projections import Projections, projection_cost, update_projections
from torch_mvc.methods.dimcles.self_expression import SelfExpression, self_expression
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.linalg import shifted_inverses
from torch_mvc.ops.spectral import laplacian_eigenvectors

COMPLETION_ROUNDS, LATENT_RIDGE = 3, 0.01


class Problem(NamedTuple):
    grams: Grams  # the Xᵛ
    patterns: Patterns
    n_clusters: int
    weights: tuple[float, float, float]  # α, β and γ
    diversity: float  # λ
    limit: Limit = NO_LIMIT  # on the links in a row of Z


class State(NamedTuple):
    projections: Projections  # the Pᵛ
    latent: Tensor  # R, (n, d)
    affinity: SelfExpression  # Z
    spectrum: Tensor  # the k lowest eigenvalues of L_Z, whose sum is tr(FᵀL_Z F)
    embedding: Tensor  # F, (n, k)


def initialise(problem: Problem, latent: Tensor) -> State:
    """The start that follows from `latent`, the principal components of the views.

    Under a local limit, they must have been completed for the samples that lack a view.
    """
    grams, patterns, k, weights, diversity, limit = problem
    projections = Projections.zeros(patterns.masks.shape[1], latent)
    projections = update_projections(grams, latent, projections, diversity, patterns)
    if not patterns.is_complete and not limit.local:
        # PCA took the missing rows for zeros. Least squares on the present rows undoes that.
        for _ in range(COMPLETION_ROUNDS):
            inverses = shifted_inverses(patterns.sums(projections.kernels), LATENT_RIDGE)
            latent = patterns.multiply(projections.images.sum(0), inverses).to(latent)
            projections = update_projections(grams, latent, projections, diversity, patterns)
    # There is no F yet, so the first Z-step goes without its term.
    affinity = update_affinity(latent, latent.new_zeros(len(latent), 1), None, *weights, limit)
    return State(projections, latent, affinity, *laplacian_eigenvectors(affinity.graph, k))


def step(problem: Problem, state: State) -> State:
    """One round: P by eq. (8), R by eq. (11), Z by eq. (15) and F by eq. (16)."""
    grams, patterns, k, (alpha, beta, gamma), diversity, limit = problem
    projections = update_projections(grams, state.latent, state.projections, diversity, patterns)
    latent = update_latent(projections, state.affinity.graph, state.latent, alpha, patterns)
    affinity = update_affinity(latent, state.embedding, state.affinity, alpha, beta, gamma, limit)
    spectrum, embedding = laplacian_eigenvectors(affinity.graph, k, state.embedding)
    return State(projections, latent, affinity, spectrum, embedding)


def objective(problem: Problem, state: State) -> float:
    """Eq. (3)."""
    grams, patterns, _, (alpha, beta, gamma), diversity, _ = problem
    projections, latent, graph = state.projections, state.latent.double(), state.affinity.graph
    overlap = projections.overlap(latent)
    return grams.trace + float(
        projection_cost(projections.kernels, overlap, patterns.grams(latent), diversity)
        + alpha * graph.residual(state.latent).square().sum()
        + beta * graph.weights.square().sum()
        + gamma * state.spectrum.sum()
    )


def update_affinity(
    latent: Tensor,
    embedding: Tensor,
    old: SelfExpression | None,
    alpha: float,
    beta: float,
    gamma: float,
    limit: Limit = NO_LIMIT,
) -> SelfExpression:
    """Z-step, eq. (15): row i minimises α‖r_i − Rᵀz‖² + β‖z‖² + (γ/2) Σ_j z_j ‖f_i − f_j‖²."""
    points, positions = latent * math.sqrt(alpha / beta), embedding * math.sqrt(gamma / (4 * beta))
    return self_expression(points, positions, old, limit)

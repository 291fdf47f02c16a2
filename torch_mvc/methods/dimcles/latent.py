"""The R-step of DiMCLES."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from torch_mvc.methods.dimcles.patterns import Patterns
from torch_mvc.methods.dimcles.projections import Projections
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.linalg import add_to_diagonal_, conjugate_gradient, identity, shifted_inverses
from torch_mvc.ops.notices import note_limit

MAX_ADMM_STEPS = 200
ADMM_CHECK_INTERVAL = 2
# How far the gradient must fall. What is then left to gain goes with the square of this.
ADMM_REDUCTION = {torch.float32: 3e-3, torch.float64: 1e-7}
RELAXATION = 1.8  # ADMM's usual over-relaxation: the same fixed point in half the steps


def update_latent(
    projections: Projections, graph: Graph, latent: Tensor, alpha: float, patterns: Patterns
) -> Tensor:
    """R-step, eq. (11): ADMM for  R PᵀP + α(I − Z)ᵀ(I − Z) R = XP,  started from `latent`."""
    kernels = patterns.sums(2 * projections.kernels)
    target = 2 * projections.images.sum(0).to(latent)
    # The paper leaves μ open. ADMM is fastest with μ between the curvatures of its two halves.
    curvature = 2 * float(projections.kernels.sum(0).trace()) / latent.shape[1]
    if curvature == 0:
        return latent
    mu = math.sqrt(curvature * min(curvature, 2 * alpha))
    inverses, kernels = shifted_inverses(kernels, mu).to(latent), kernels.to(latent)
    solve = _graph_solver(graph, 2 * alpha, mu)

    a2, y = latent, -2 * alpha * graph.residual_gradient(latent)
    goal = ADMM_REDUCTION[latent.dtype] * (patterns.multiply(latent, kernels) - y - target).norm()
    goal += 30 * torch.finfo(latent.dtype).eps * target.norm()
    for step in range(1, MAX_ADMM_STEPS + 1):
        a1 = patterns.multiply((target + y).add_(a2, alpha=mu), inverses)
        a1 = a2.lerp(a1, RELAXATION)
        a2 = solve(mu * a1 - y, a2)
        y.add_(a2 - a1, alpha=mu)
        if step % ADMM_CHECK_INTERVAL == 0:
            gradient = patterns.multiply(a2, kernels) - target
            gradient.add_(graph.residual_gradient(a2), alpha=2 * alpha)
            if gradient.norm() <= goal:
                break
    else:
        note_limit("The ADMM of DiMCLES's R-step", MAX_ADMM_STEPS)
    return a2


def _graph_solver(graph: Graph, weight: float, shift: float) -> Callable[[Tensor, Tensor], Tensor]:
    """A function of a right-hand side and a guess that inverts weight (I − Z)ᵀ(I − Z) + shift I."""
    if graph.is_dense:
        residual = identity(graph.n_samples, graph.weights) - graph.affinity
        matrix = add_to_diagonal_(weight * (residual.T @ residual), shift)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky_ex(matrix).L)
        return lambda rhs, guess: guess.addmm(inverse, rhs.addmm(matrix, guess, alpha=-1))

    def operator(block: Tensor) -> Tensor:
        return graph.residual_gradient(block).mul_(weight).add_(block, alpha=shift)

    # The guess improves with every ADMM step, so a modest reduction each time is enough.
    return lambda rhs, guess: conjugate_gradient(operator, rhs, guess, reduction=0.1)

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
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.errors import check_integer, check_number
from torch_mvc.inputs import RandomState
from torch_mvc.methods.graph_base import GraphClusterer
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.graph import BYTES_PER_LINK, Graph
from torch_mvc.ops.linalg import (
    add_to_diagonal_,
    conjugate_gradient,
    identity,
    shifted_inverses,
    solver_tolerance,
)
from torch_mvc.ops.notices import note_limit
from torch_mvc.ops.patterns import Patterns
from torch_mvc.ops.ridge import norm_bound_multipliers
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.self_expression import SelfExpression, express, self_expression
from torch_mvc.ops.sparse import CompressedRows, for_products
from torch_mvc.ops.spectral import laplacian_eigenvectors

MAX_ADMM_STEPS = 200
ADMM_CHECK_INTERVAL = 2
# How far the gradient must fall. What is then left to gain goes with the square of this.
ADMM_REDUCTION = {torch.float32: 3e-3, torch.float64: 1e-7}
RELAXATION = 1.8  # ADMM's usual over-relaxation: the same fixed point in half the steps
COMPLETION_ROUNDS, LATENT_RIDGE = 3, 0.01
PREDICTION_ROUNDS = 3
USUAL_LINKS = 30  # per sample, for the estimate of memory
STEP_LENGTHS = (1.0, 0.75, 0.5, 0.25, 0.1, 0.03, 0.01, 1e-3, 0.0)


class Projections(NamedTuple):
    """The Pᵛ in the form XᵛᵀBᵛ, which batches views of any widths. Always float64."""

    coefficients: Tensor  # (views, n, d), Bᵛ
    images: Tensor  # (views, n, d), XᵛPᵛ
    kernels: Tensor  # (views, d, d), Kᵛ = PᵛᵀPᵛ
    multipliers: Tensor  # (d,), ν of the norm bound

    @classmethod
    def zeros(cls, n_views: int, latent: Tensor) -> "Projections":
        n, d = latent.shape
        shapes = (n_views, n, d), (n_views, n, d), (n_views, d, d), (d,)
        return cls(*(latent.new_zeros(shape, dtype=torch.float64) for shape in shapes))


def other_kernels(kernels: Tensor) -> Tensor:
    """Σ_{u≠v} HKᵘH for each view v, eq. (6). kernels: (..., views, d, d)."""
    centred = kernels - kernels.mean(-1, keepdim=True)
    centred -= centred.mean(-2, keepdim=True)
    return centred.sum(-3, keepdim=True) - centred


def projection_cost(kernels: Tensor, overlap: Tensor, gram: Tensor, diversity: float) -> Tensor:
    """The terms of eq. (3) that hold P, less ‖X‖², given the Kᵛ, ⟨XP, R⟩ and each RᵀR."""
    quadratic = kernels * (gram + diversity / 2 * other_kernels(kernels))
    return quadratic.sum((-3, -2, -1)) - 2 * overlap


def update_projections(
    grams: Grams, latent: Tensor, old: Projections, diversity: float, patterns: Patterns
) -> Projections:
    """P-step, eq. (8): Pᵛ = XᵛᵀR (RᵀR + λ Σ_{u≠v} HKᵘH + diag ν)⁻¹, for all views at once.

    The Kᵘ are those of `old`. Views that move together can overshoot, so the step from `old` is
    shortened if that gives a lower objective.
    """
    tolerance = solver_tolerance(latent.dtype)
    products, latent = (grams @ latent.to(grams.dtype)).double(), latent.double()
    gram, moments = patterns.grams(latent), latent.T @ products
    moments = (moments + moments.mT) / 2
    hessians = gram + diversity * other_kernels(old.kernels)
    # R can lose rank in a fit. With missing views, it can do so among columns of any size.
    squares, complete = latent.square().sum(0), len(patterns.masks) == 1
    add_to_diagonal_(hessians, 1e-6 * (squares if complete else squares.max()))
    multipliers, inverses = norm_bound_multipliers(hessians, moments, old.multipliers, tolerance)

    t = gram.new_tensor(STEP_LENGTHS)[:, None, None, None]
    old_overlaps = old.images.mT @ latent
    mixed = old_overlaps @ inverses
    kernels = (1 - t) ** 2 * old.kernels + t * (1 - t) * (mixed + mixed.mT)
    kernels += t**2 * (inverses @ moments @ inverses)
    overlap = old_overlaps.sum(0).trace().lerp((moments * inverses).sum(), t.flatten())
    within_bound = kernels.sum(1).diagonal(dim1=1, dim2=2).amax(1) <= 1.001
    costs = projection_cost(kernels, overlap, gram, diversity)
    best = int(costs.where(within_bound, math.inf).argmin())
    coefficients = old.coefficients.lerp(latent @ inverses, STEP_LENGTHS[best])
    if complete:
        images = old.images.lerp(products @ inverses, STEP_LENGTHS[best])
        return Projections(coefficients, images, kernels[best], multipliers)
    # The inverses are large where R has low rank on a view. Their rounding would add up.
    images = (grams @ coefficients.to(grams.dtype)).double()
    kernels = coefficients.mT @ images
    return Projections(coefficients, images, (kernels + kernels.mT) / 2, multipliers)


def update_latent(
    projections: Projections, graph: Graph, latent: Tensor, alpha: float, patterns: Patterns
) -> Tensor:
    """R-step, eq. (11): ADMM for  R PᵀP + α(I − Z)ᵀ(I − Z) R = XP,  started from `latent`."""
    kernels, target = (
        patterns.sums(2 * projections.kernels),
        2 * projections.images.sum(0).to(latent),
    )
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


def update_affinity(
    latent: Tensor,
    embedding: Tensor,
    old: SelfExpression | None,
    alpha: float,
    beta: float,
    gamma: float,
) -> SelfExpression:
    """Z-step, eq. (15): row i minimises α‖r_i − Rᵀz‖² + β‖z‖² + (γ/2) Σ_j z_j ‖f_i − f_j‖²."""
    points, positions = latent * math.sqrt(alpha / beta), embedding * math.sqrt(gamma / (4 * beta))
    return self_expression(points, positions, old)


class DiMCLES(GraphClusterer):
    """Diversity-induced multi-view clustering in a latent embedded space.

    Parameters
    ----------
    n_clusters : number of clusters, k.
    alpha : α, weight of the latent samples' reconstruction from each other.
    beta : β, weight of ‖Z‖². The larger β/α, the more neighbours a sample has.
    gamma : γ, weight of the spectral term, which pulls Z toward k components.
    diversity_weight : λ, weight of the HSIC between the views' projections.
    latent_dim : d, width of R. Lowered to the rank of the data if it is above it.
    n_init : restarts of the final k-means.
    max_iter : most rounds of the four updates.
    tol : stop once a round lowers the objective by less than this share of its distance from
        the error of rank-d PCA, which no fit can go below.
    device : "auto", "cpu", "cuda" or "cuda:N".
    dtype : "float32" or "float64".
    random_state : seed of k-means, the one random step. None takes a fresh one.
    verbose : show a progress bar on a terminal during long fits.

    Attributes
    ----------
    labels_ : (n,) cluster of each sample; NumPy unless the views were tensors.
    affinity_ : (n, n) Z, with rows on the simplex; dense up to n = 2048, else sparse COO.
    embedding_ : (n, k) F.
    latent_ : (n, d) R.
    projections_ : one (n_features, d) matrix Pᵛ per view.
    duality_gap_ : the largest relative duality gap among the rows of Z in the last Z-step.
    objective_ : eq. (3) after each round.
    n_iter_, converged_ : the rounds run, and whether `tol` ended them.
    """

    _takes_missing_views = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        alpha: float = 0.8,
        beta: float = 0.4,
        gamma: float = 0.004,
        diversity_weight: float = 0.3,
        latent_dim: int = 70,
        n_init: int = 20,
        max_iter: int = 30,
        tol: float = 0.01,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "float32",
        random_state: RandomState = None,
        verbose: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.diversity_weight = diversity_weight
        self.latent_dim = latent_dim
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        for name in ("alpha", "beta"):
            check_number(name, getattr(self, name), positive=True)
        for name in ("gamma", "diversity_weight", "tol"):
            check_number(name, getattr(self, name))
        for name in ("latent_dim", "n_init"):
            check_integer(name, getattr(self, name))

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, m, d = (
            len(samples),
            len(samples.views),
            min(self.latent_dim, sum(self.n_features_), len(samples)),
        )
        latents = n * d * (5 * 8 * m + 8 * itemsize) + 2 * d * itemsize * sum(self.n_features_)
        graph = n * min(n, USUAL_LINKS) * BYTES_PER_LINK + self._read_out_memory(n, itemsize)
        views = samples.n_bytes(itemsize) + (0 if samples.is_complete else samples.n_bytes(8))
        return views + latents + graph, "Lower latent_dim"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        samples = self._fit_scaling(samples, dtype)
        grams = Grams(samples.views)
        patterns = Patterns(samples.present)
        weights = self.alpha, self.beta, self.gamma
        diversity, k = self.diversity_weight, self.n_clusters

        latent = grams.principal_components(self.latent_dim)
        floor = grams.trace - float(latent.double().square().sum())
        if not samples.is_complete and dtype == torch.float32:
            # On the samples of one view, R is often of lower rank. The P-step would then magnify
            # the rounding of float32 into Kᵛ that are not positive, and the R-step would diverge.
            grams = Grams([view.double() for view in samples.views])
        projections = Projections.zeros(len(samples.views), latent)
        projections = update_projections(grams, latent, projections, diversity, patterns)
        for _ in range(0 if samples.is_complete else COMPLETION_ROUNDS):
            # PCA took the missing rows for zeros. Least squares on the others undoes that.
            inverses = shifted_inverses(patterns.sums(projections.kernels), LATENT_RIDGE)
            latent = patterns.multiply(projections.images.sum(0), inverses).to(dtype)
            projections = update_projections(grams, latent, projections, diversity, patterns)

        def objective() -> float:
            """Eq. (3). tr(FᵀL_Z F) is the sum of the eigenvalues that belong to F."""
            precise, graph = latent.double(), affinity.graph
            overlap = (projections.images * precise).sum()
            return grams.trace + float(
                projection_cost(projections.kernels, overlap, patterns.grams(precise), diversity)
                + self.alpha * graph.residual(latent).square().sum()
                + self.beta * graph.weights.square().sum()
                + self.gamma * spectrum.sum()
            )

        # There is no F yet, so the first Z-step goes without its term.
        affinity = update_affinity(latent, latent.new_zeros(len(latent), 1), None, *weights)
        spectrum, embedding = laplacian_eigenvectors(affinity.graph, k)
        history = [objective()]

        converged = False
        for _ in self._iterations():
            projections = update_projections(grams, latent, projections, diversity, patterns)
            latent = update_latent(projections, affinity.graph, latent, self.alpha, patterns)
            affinity = update_affinity(latent, embedding, affinity, *weights)
            # F-step, eq. (16)
            spectrum, embedding = laplacian_eigenvectors(affinity.graph, k, embedding)
            history.append(objective())
            # With missing views PCA's error is no floor, but this term of the rest remains.
            scale = max(
                history[-1] - floor, self.beta * float(affinity.graph.weights.square().sum())
            )
            if converged := abs(history[-2] - history[-1]) < self.tol * scale:
                break

        self.objective_, self.converged_ = history[1:], converged
        self.projections_ = [
            each.to(dtype) for each in grams.to_features(projections.coefficients.to(grams.dtype))
        ]
        self.latent_, self._kernels = latent, projections.kernels
        self._check_gap(affinity.gap, dtype, "raise beta")
        embedding = self._join_components(affinity.graph, spectrum, embedding, samples, generator)
        return self._read_out(affinity.graph, embedding, generator)

    def _links(self, samples: Samples) -> CompressedRows:
        """Minimise a new sample's terms of eq. (3) over its r and z, with P and R held fixed."""
        samples, patterns = self._scale(samples, self.latent_.dtype), Patterns(samples.present)
        pairs = zip(samples.views, self.projections_, strict=True)
        images = torch.stack([for_products(view) @ projection for view, projection in pairs]).sum(0)
        kernels, scale = patterns.sums(self._kernels), math.sqrt(self.alpha / self.beta)
        latent = patterns.multiply(images, shifted_inverses(kernels, LATENT_RIDGE).to(images))
        links = express(scale * latent, scale * self.latent_)
        inverses = shifted_inverses(kernels, self.alpha).to(images)
        for _ in range(PREDICTION_ROUNDS - 1):
            latent = patterns.multiply(images + self.alpha * (links @ self.latent_), inverses)
            links = express(scale * latent, scale * self.latent_)
        return links


class MCLES(DiMCLES):
    """Multi-view clustering in a latent embedded space (Chen, Huang, Wang and Huang, AAAI 2020).

    `DiMCLES` without the diversity term: the same parameters, less `diversity_weight`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        alpha: float = 0.8,
        beta: float = 0.4,
        gamma: float = 0.004,
        latent_dim: int = 70,
        n_init: int = 20,
        max_iter: int = 30,
        tol: float = 0.01,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "float32",
        random_state: RandomState = None,
        verbose: bool = True,
    ) -> None:
        super().__init__(
            n_clusters,
            alpha=alpha,
            beta=beta,
            gamma=gamma,
            diversity_weight=0.0,
            latent_dim=latent_dim,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            device=device,
            dtype=dtype,
            random_state=random_state,
            verbose=verbose,
        )

"""The P-step of DiMCLES: eq. (8), and the safeguards around it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.dimcles.norm_bound import norm_bound_multipliers
from torch_mvc.methods.dimcles.patterns import Patterns
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.linalg import add_to_diagonal_, solver_tolerance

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

    def overlap(self, latent: Tensor) -> Tensor:
        """Σ_v ⟨XᵛPᵛ, R⟩."""
        return (self.images.sum(0) * latent).sum()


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
    """P-step, eq. (8): Pᵛ = XᵛᵀR Wᵛ with Wᵛ = (RᵀR + λ Σ_{u≠v} HKᵘH + diag ν)⁻¹, for all views.

    The Kᵘ are those of `old`, and the multipliers ν keep the columns of P within their bound.
    """
    tolerance = solver_tolerance(latent.dtype)
    products, latent = (grams @ latent.to(grams.dtype)).double(), latent.double()  # XᵛXᵛᵀR and R
    gram, moments = patterns.grams(latent), _symmetric(latent.T @ products)

    hessians = gram + diversity * other_kernels(old.kernels)
    add_to_diagonal_(hessians, _ridge(latent, patterns))
    multipliers, w = norm_bound_multipliers(hessians, moments, old.multipliers, tolerance)
    solution = Projections(latent @ w, products @ w, w @ moments @ w, multipliers)  # eq. (8)

    new = _line_search(old, solution, latent, gram, diversity)
    return new if patterns.is_complete else _recomputed(new, grams)


def _ridge(latent: Tensor, patterns: Patterns) -> Tensor:
    """What keeps eq. (8) regular when R loses rank.

    On the samples of one view alone, even the longest columns of R can be dependent.
    """
    squares = latent.square().sum(0)
    return 1e-6 * (squares if patterns.is_complete else squares.max())


def _line_search(
    old: Projections, new: Projections, latent: Tensor, gram: Tensor, diversity: float
) -> Projections:
    """The best point on the way from `old` to `new`. Views that move together can overshoot."""
    t = gram.new_tensor(STEP_LENGTHS)[:, None, None, None]
    mixed = old.images.mT @ new.coefficients
    kernels = (1 - t) ** 2 * old.kernels + t * (1 - t) * (mixed + mixed.mT) + t**2 * new.kernels
    overlaps = torch.lerp(old.overlap(latent), new.overlap(latent), t.flatten())
    within_bound = kernels.sum(1).diagonal(dim1=1, dim2=2).amax(1) <= 1.001
    costs = projection_cost(kernels, overlaps, gram, diversity)
    best = int(costs.where(within_bound, math.inf).argmin())
    new.coefficients.lerp_(old.coefficients, 1 - STEP_LENGTHS[best])
    new.images.lerp_(old.images, 1 - STEP_LENGTHS[best])
    return new._replace(kernels=kernels[best])


def _recomputed(projections: Projections, grams: Grams) -> Projections:
    """The same Pᵛ, with their images and kernels taken afresh from the coefficients.

    Wᵛ is large where R has low rank on a view, and its rounding would add up over the rounds.
    """
    images = (grams @ projections.coefficients.to(grams.dtype)).double()
    kernels = _symmetric(projections.coefficients.mT @ images)
    return projections._replace(images=images, kernels=kernels)


def _symmetric(matrices: Tensor) -> Tensor:
    return (matrices + matrices.mT) / 2

"""Small pieces of linear algebra that several solvers share."""

from collections.abc import Callable

import torch
from torch import Tensor

from torch_mvc.ops.notices import warn_at_limit
from torch_mvc.ops.tuning import tuning

MAX_CONJUGATE_STEPS = 1000

Operator = Callable[[Tensor], Tensor]
"""A linear map, applied to every column of a matrix."""


def solver_tolerance(dtype: torch.dtype) -> float:
    """The relative residual, or duality gap, at which the inner solvers stop."""
    return 1e-5 if dtype == torch.float32 else 1e-9


def identity(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)


def pick_rows(matrix: Tensor, rows: Tensor) -> Tensor:
    """matrix[rows], which `index_select` does faster."""
    return matrix.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def add_to_diagonal_(matrices: Tensor, value: Tensor | float) -> Tensor:
    matrices.diagonal(dim1=-2, dim2=-1).add_(value)
    return matrices


def shifted_inverses(matrices: Tensor, shift: float) -> Tensor:
    """(A + shift I)⁻¹ for each A of a batch."""
    return torch.linalg.inv_ex(add_to_diagonal_(matrices.clone(), shift)).inverse


def solve_plus_identity(grams: Tensor, rows: Tensor) -> Tensor:
    """rows (I + gram)⁻¹ for each of a batch. It overwrites `grams`."""
    factor = torch.linalg.cholesky_ex(add_to_diagonal_(grams, 1).mT).L
    half = torch.linalg.solve_triangular(factor, rows.mT, upper=False)
    return torch.linalg.solve_triangular(factor.mT, half, upper=True).mT


def seeded_normal(shape: tuple[int, int], like: Tensor) -> Tensor:
    """Normal draws to start an eigensolver from: the same in every call and on every device."""
    generator = torch.Generator().manual_seed(0)
    draws = torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu")
    return draws.to(like.device, like.dtype)


def eigh(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Ascending eigenvalues and eigenvectors of a symmetric or Hermitian matrix."""
    double = torch.promote_types(matrix.dtype, torch.float64)
    dtype = double if tuning(matrix.device).eigh_in_float64 else matrix.dtype
    try:
        values, vectors = torch.linalg.eigh(matrix.to(dtype))
    except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
        # In float32, a matrix of low rank can fail to converge.
        values, vectors = torch.linalg.eigh(matrix.to(double))
    return values.to(matrix.real.dtype), vectors.to(matrix.dtype)


def rayleigh_ritz(operator: Operator, block: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The best eigenpairs of a symmetric operator within the span of `block`'s columns.

    Returns ascending values, orthonormal vectors, and the operator applied to those vectors.
    """
    basis = torch.linalg.qr(block).Q.contiguous()
    image = operator(basis)
    values, rotation = eigh(basis.T @ image)
    return values, basis @ rotation, image @ rotation


def conjugate_gradient(operator: Operator, rhs: Tensor, start: Tensor, reduction: float) -> Tensor:
    """Solve operator(x) = rhs, positive definite, until the residual has fallen by `reduction`."""
    solution = start.clone()
    residual = rhs - operator(start)
    direction = residual.clone()
    energy = float(residual.square().sum())
    goal = reduction**2 * energy
    for _ in range(MAX_CONJUGATE_STEPS):
        if energy <= goal:
            break
        image = operator(direction)
        step = energy / float((direction * image).sum())
        solution.add_(direction, alpha=step)
        residual.sub_(image, alpha=step)
        previous, energy = energy, float(residual.square().sum())
        direction = residual.add(direction, alpha=energy / previous)
    else:
        warn_at_limit("The conjugate gradient method", MAX_CONJUGATE_STEPS)
    return solution

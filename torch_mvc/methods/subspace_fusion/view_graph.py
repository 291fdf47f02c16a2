"""One view's self-representation Zᵛ, factored once and solved again as its target moves.

`solve(curvature, pull)` sets row i to the z that minimises

    α‖x_i − Xᵀz‖² + curvature ‖z‖² − 2 pull_iᵀz.

A new graph holds the solution without pull.
"""

import math

import torch
from torch import Tensor

from torch_mvc.methods.subspace_fusion.candidates import Candidates
from torch_mvc.ops.gram import gram_matrix
from torch_mvc.ops.linalg import eigh, solver_tolerance
from torch_mvc.ops.simplex.qp import FORBIDDEN, Solution, solve_simplex_qps


class ViewGraph:
    """With z on the simplex, over the candidates that have the view, and never the sample itself.

    weights, allowed: (n, w). A row that allows no candidate is zero.
    error: α‖X − ZᵛX‖². gap: the largest relative duality gap of a row.
    """

    MIN_CURVATURE = 0.01

    def __init__(
        self, view: Tensor, present: Tensor, candidates: Candidates, alpha: float, ridge: float
    ) -> None:
        """ridge: the least curvature that `solve` will get, if that is above MIN_CURVATURE."""
        self.alpha, self.allowed = alpha, candidates.allowed(present)
        self.present = self.allowed.any(1, keepdim=True)
        self.factor = candidates.factor(view, jitter=max(ridge, self.MIN_CURVATURE) / (20 * alpha))
        matrix = self.factor.matrix
        self.dual = matrix.new_zeros(len(matrix), matrix.shape[-1] + 1)
        self.solve(max(ridge, 1), matrix.new_zeros(self.allowed.shape))

    def solve(self, curvature: float, pull: Tensor) -> None:
        jitter = self.alpha * self.factor.jitter
        curvature -= jitter
        # A constant changes nothing on the simplex. A row without the view is solved and dropped.
        costs = (pull.amax(1, keepdim=True) - pull).div_(curvature)
        costs.masked_fill_(~self.allowed & self.present, FORBIDDEN)
        tolerance = solver_tolerance(costs.dtype)
        parts = [
            solve_simplex_qps(directions, costs[rows], self.dual[rows], tolerance)
            for rows, directions in self.factor.blocks(math.sqrt(self.alpha / curvature))
        ]
        weights, self.dual, value, gap = Solution(*map(torch.cat, zip(*parts, strict=True)))
        squares = weights.square().sum(1)
        errors = curvature * (value - squares - 2 * (weights * costs).sum(1))
        self.error = (errors - jitter * (1 + squares)).double() @ self.present[:, 0].double()
        self.weights, self.gap = weights.mul_(self.present), (gap / value).max()


class FreeViewGraph:
    """The same without constraints: Zᵛ = (αXXᵀ + pull)(αXXᵀ + curvature I)⁻¹."""

    MIN_CURVATURE = 1e-8

    def __init__(self, view: Tensor, alpha: float, ridge: float) -> None:
        self.spectrum, self.basis = eigh(alpha * gram_matrix(view))
        self.spectrum.relu_()
        self.allowed = torch.ones_like(self.basis, dtype=torch.bool)
        self.gap = self.basis.new_zeros(())
        self.solve(max(ridge, 1), torch.zeros_like(self.basis))

    def solve(self, curvature: float, pull: Tensor) -> None:
        rotated = (pull @ self.basis + self.basis * self.spectrum) / (self.spectrum + curvature)
        self.error = (self.basis - rotated).square().sum(0) @ self.spectrum
        self.weights = rotated @ self.basis.T

"""The inexact augmented Lagrangian method (Lin, Chen and Ma 2010).

For  min f  s.t.  R_c = 0,  a round minimises  f + (μ/2) Σ_c ‖R_c + U_c‖²  over one block of
variables after another. The scaled multipliers U_c then take up the residuals R_c, and μ grows.
"""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.linalg import vector_norm

MAX_PENALTY = 1e10


class Splitting(Protocol):
    duals: list[Tensor]  # the U_c

    def step_(self, penalty: float) -> tuple[list[Tensor], Tensor]:
        """Update each block once, at this μ. Returns the R_c and f."""


class Progress(NamedTuple):
    objective: list[float]  # after each round
    residuals: list[float]  # after each round, the length of the longest row of any R_c
    converged: bool


def augmented_lagrangian(
    problem: Splitting, rounds: Iterable[int], penalty: float, growth: float, tolerance: float
) -> Progress:
    """Run from μ = `penalty`, times `growth` in each round, until the constraints hold."""
    objective, longest = [], []
    for _ in rounds:
        residuals, value = problem.step_(penalty)
        factor = min(growth, MAX_PENALTY / penalty)
        penalty *= factor
        for dual, residual in zip(problem.duals, residuals, strict=True):
            dual.add_(residual).div_(factor)
        objective.append(float(value))
        longest.append(float(torch.stack([vector_norm(r, dim=-1).max() for r in residuals]).max()))
        if longest[-1] <= tolerance:
            break
    return Progress(objective, longest, longest[-1] <= tolerance)

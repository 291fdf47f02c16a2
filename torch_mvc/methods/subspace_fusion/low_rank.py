"""The Z-step with γ‖Z‖_* added to the objective, which needs Z as a dense matrix."""

from dataclasses import dataclass

import torch
from torch import Tensor

from torch_mvc.methods.subspace_fusion.candidates import Candidates
from torch_mvc.ops.lagrangian import augmented_lagrangian
from torch_mvc.ops.notices import note_limit
from torch_mvc.ops.proximal import shrink_singular_values
from torch_mvc.ops.simplex.projection import project_simplex

MAX_ROUNDS, TOLERANCE = 200, 1e-4


def nuclear_norm(matrix: Tensor) -> Tensor:
    return shrink_singular_values(matrix, 0)[1]


@dataclass
class LowRankConsensus:
    """min  Σ_ij (c_ij z_ij² − 2 y_ij z_ij) + weight ‖Z‖_*,  with the rows of Z on the simplex.

    linear, curvature, allowed: (n, w), the y and c on each sample's candidates, and its links.
    """

    linear: Tensor
    curvature: Tensor
    allowed: Tensor
    weight: float
    candidates: Candidates

    def solve(self, start: Tensor) -> Tensor:
        """With a copy of Z in the nuclear norm."""
        self.consensus, self.dense = start, self.candidates.dense(start)
        self.duals = [torch.zeros_like(self.dense)]
        # A growing μ would freeze Z short of the minimum. This one needs the fewest rounds.
        penalty = 2 + 20 * self.weight
        if not augmented_lagrangian(self, range(MAX_ROUNDS), penalty, 1, TOLERANCE).converged:
            note_limit("The low-rank step", MAX_ROUNDS)
        return self.consensus

    def step_(self, penalty: float) -> tuple[list[Tensor], Tensor]:
        copy, norm = shrink_singular_values(self.dense + self.duals[0], self.weight / penalty)
        linear = self.linear + penalty / 2 * self.candidates.pick(copy - self.duals[0])
        self.consensus = z = project_simplex(linear, self.allowed / (self.curvature + penalty / 2))
        self.dense = self.candidates.dense(z)
        value = (z * (self.curvature * z - 2 * self.linear)).sum() + self.weight * norm
        return [self.dense - copy], value

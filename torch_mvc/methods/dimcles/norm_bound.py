"""Several least-squares problems tied together by a bound on their stacked columns."""

import torch
from torch import Tensor

from torch_mvc.ops.linalg import add_to_diagonal_
from torch_mvc.ops.notices import note_limit

MAX_NEWTON_STEPS = 100


def norm_bound_multipliers(
    hessians: Tensor, moments: Tensor, start: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Solve  min Σ_v tr(PᵛAᵛPᵛᵀ) − 2⟨Cᵛ, Pᵛ⟩  s.t.  Σ_v ‖Pᵛ[:, j]‖² ≤ 1 for each j.

    The solution is Pᵛ = CᵛWᵛ with Wᵛ = (Aᵛ + diag ν)⁻¹, and the multipliers ν ≥ 0 maximise the
    concave dual −Σ_v ⟨CᵛᵀCᵛ, Wᵛ⟩ − Σ_j ν_j. Projected Newton steps find them.

    hessians: (views, d, d), the positive definite Aᵛ. moments: (views, d, d), the CᵛᵀCᵛ.
    start: (d,), a guess at ν. Returns ν and the Wᵛ.
    """
    multipliers = accepted = start
    best = -torch.inf
    for _ in range(MAX_NEWTON_STEPS):
        inverses = torch.linalg.inv_ex(hessians + multipliers.diag()).inverse
        kernels = inverses @ moments @ inverses
        squared_norms = kernels.sum(0).diagonal().clamp_min(0)
        free = (multipliers > 0) | (squared_norms > 1)
        dual = -(inverses * moments).sum() - multipliers.sum()
        value, error = torch.stack([dual, ((squared_norms - 1) * free).abs().max()]).tolist()
        if error <= tolerance:
            break
        if value < best - 1e-12 * abs(best):
            multipliers = (multipliers + accepted) / 2
            continue
        accepted, best = multipliers, value

        # A column inside the bound whose multiplier is about to reach 0 steps on its own;
        # coupled to the others, its clipped step could turn theirs downhill.
        curvature = (inverses * kernels).sum(0)
        own_curvature = curvature.diagonal().clamp_min(torch.finfo(curvature.dtype).tiny)
        excess = (squared_norms - 1) / 2
        free = multipliers + excess / own_curvature > 0
        system = add_to_diagonal_(curvature * torch.outer(free, free), ~free)
        step = torch.linalg.solve_ex(system, excess.where(free, -multipliers)).result
        multipliers = (multipliers + step).clamp_min(0)
    else:
        note_limit("Newton's method for DiMCLES's norm bound", MAX_NEWTON_STEPS)
    return multipliers, inverses

"""DWMVC: dual-weighted multi-view clustering by the information bottleneck.

Hu, Lou, Wang, Yan and Ye, "Dual-weighted multi-view clustering", Chinese Journal of Computers
43(9), 2020. Each view gives a content distribution p(X, Yᵛ) and a context distribution p(X, X̂ᵛ),
and eq. (11) asks for the hard partition T that maximises

    Σ_v a_v I(T; Yᵛ) + λ Σ_v b_v I(T; X̂ᵛ) − γ⁻¹(1 + λ) I(T; X).

A sample that lacks a view has no mass in its two distributions.
docs/dwmvc.md lists the choices that the paper leaves open.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.dwmvc.bottleneck import Block, Bottleneck
from torch_mvc.methods.dwmvc.draw_and_merge import sweep
from torch_mvc.methods.dwmvc.information import phi


@dataclass
class Restart:
    """One run from one start.

    Moves that are each good can be bad together. So a sweep that does not raise the objective is
    undone, and the run's quota of moves per block is halved. A quota of one is the sequential
    algorithm, which cannot fail. Every sweep that succeeds doubles the quota again.
    """

    labels: Tensor
    objective: float
    quota: int
    history: list[float] = field(default_factory=list)  # the objective after each sweep
    converged: bool = False

    def accept(self, labels: Tensor, objective: float, n_moves: int, n_blocks: int) -> bool:
        """Take the outcome of a sweep if it is better, and say whether it was."""
        improved = n_moves > 0 and objective > self.objective
        if improved:
            self.labels, self.objective = labels, objective
            self.quota = min(2 * self.quota, len(labels))
        elif n_moves and self.quota > 1:
            self.quota = max(1, min(n_moves // n_blocks, self.quota) // 2)
        else:  # no move, or only such as rounding made look good
            self.converged = True
        self.history.append(self.objective)
        return improved


class State(NamedTuple):
    blocks: list[Block]  # the samples, in the groups in which they are drawn
    active: list[Restart]  # those that have not converged. A step changes them in place.
    sums: Tensor  # (columns, active restarts, k), the clusters' p(t, y) in float64


def initialise(
    problem: Bottleneck, starts: Tensor, n_clusters: int, block_size: int | None
) -> State:
    """starts: (n, restarts) labels that leave no cluster empty."""
    if block_size is None:
        # More blocks save sweeps, but each block has a fixed cost.
        n_blocks = min(max(problem.n_entries // 2**17, 4), 16)
        block_size = math.ceil(problem.n_samples / n_blocks)
    block_size = min(block_size, problem.n_samples)
    blocks, sums = problem.blocks(block_size), problem.cluster_sums(starts, n_clusters)
    pairs = zip(starts.T, objective(problem, sums).tolist(), strict=True)
    return State(blocks, [Restart(labels, value, block_size) for labels, value in pairs], sums)


def step(problem: Bottleneck, state: State) -> State:
    """One sweep of draw and merge in every active restart, kept where it raises the objective."""
    blocks, active, sums = state
    labels, quotas = torch.stack([r.labels for r in active], 1), [r.quota for r in active]
    largest_block = max(len(block.threshold) for block in blocks)
    quota = labels.new_tensor(quotas) if min(quotas) < largest_block else None
    trial = sweep(blocks, problem.weights.to(problem.dtype), labels, sums, quota)

    # The sweep's own sums are in the problem's type. These float64 ones judge it.
    trial_sums = problem.change_of_sums(labels, trial, sums.shape[2]).add_(sums)
    outcomes = torch.stack([objective(problem, trial_sums), (trial != labels).sum(0)], 1)
    for slot, (value, n_moves) in enumerate(outcomes.tolist()):
        if not active[slot].accept(trial[:, slot], value, int(n_moves), len(blocks)):
            trial_sums[:, slot] = sums[:, slot]

    going = [slot for slot, restart in enumerate(active) if not restart.converged]
    if len(going) < len(active):
        active, trial_sums = [active[slot] for slot in going], trial_sums[:, going]
    return State(blocks, active, trial_sums)


def objective(problem: Bottleneck, sums: Tensor) -> Tensor:
    """Eq. (11) for each restart, in nats, in the form that `bottleneck` derives."""
    terms = problem.weights @ phi(sums).flatten(1)
    return terms.view(sums.shape[1:]).sum(1) - problem.baseline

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
from torch_mvc.methods.dwmvc.draw_and_merge import place, sweep
from torch_mvc.methods.dwmvc.information import phi

# After a sweep of this many terms in which few samples moved, the samples that are nearest to
# moving are swept by themselves, for as long as they move.
MIN_REVISITED_TERMS, MAX_REVISITS = 1e7, 30
REVISITED_PER_MOVED, MIN_REVISITED_SHARE, MAX_REVISITED_SHARE = 5, 0.1, 0.3


@dataclass(eq=False)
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
    """starts: (n, restarts) labels that leave no cluster empty.

    If there is one restart, the label `n_clusters` asks for the cluster that costs a sample least.
    """
    blocks = problem.blocks(_block_size(problem, block_size))
    if (is_unplaced := starts == n_clusters).any():
        nowhere = torch.full_like(starts, n_clusters)
        sums = problem.change_of_sums(nowhere, starts, n_clusters + 1)[:, 0, :-1]
        placed = place(problem, blocks, sums * (len(starts) / (~is_unplaced).sum()))
        starts = starts.where(~is_unplaced, placed[:, None])
    sums, quota = problem.cluster_sums(starts, n_clusters), _block_size(problem, block_size)
    pairs = zip(starts.T, objective(problem, sums).tolist(), strict=True)
    return State(blocks, [Restart(labels, value, quota) for labels, value in pairs], sums)


def step(problem: Bottleneck, state: State, revisit: bool = False) -> State:
    """One sweep of draw and merge in every active restart, kept where it raises the objective.

    revisit: the last restart goes on with its unsettled samples. Only a sweep over all can end it.
    """
    is_large = problem.n_entries * state.sums[0].numel() >= MIN_REVISITED_TERMS
    margins = None
    if revisit and is_large and len(state.active) == 1:
        margins = state.sums.new_empty(problem.n_samples, dtype=problem.dtype)
    state, n_moves = _sweep(problem, state, margins)
    state = without(state, [restart for restart in state.active if restart.converged])
    share = max(REVISITED_PER_MOVED * n_moves / problem.n_samples, MIN_REVISITED_SHARE)
    is_worthwhile = problem.n_shards < share * problem.n_samples and share <= MAX_REVISITED_SHARE
    if margins is None or not state.active or not is_worthwhile:
        return state
    return _revisit(*problem.lowest(margins, share), state)


def without(state: State, ended: list[Restart]) -> State:
    if not ended:
        return state
    going = [slot for slot, restart in enumerate(state.active) if restart not in ended]
    return State(state.blocks, [state.active[slot] for slot in going], state.sums[:, going])


def _block_size(problem: Bottleneck, given: int | None) -> int:
    # More blocks save sweeps, but each block has a fixed cost.
    n_blocks = min(max(problem.n_entries // 2**17, 4), 16)
    if problem.n_shards > 1 and 2 * problem.n_shards >= n_blocks:
        n_blocks = problem.n_shards  # dealing a shard into two blocks would cost a sort
    return min(given or math.ceil(problem.n_samples / n_blocks), problem.n_samples)


def _sweep(problem: Bottleneck, state: State, margins: Tensor | None) -> tuple[State, int]:
    """Also returns the number of moves that were tried, in all restarts together."""
    blocks, active, sums = state
    labels, quotas = torch.stack([r.labels for r in active], 1), [r.quota for r in active]
    largest_block = max(len(block.threshold) for block in blocks)
    quota = labels.new_tensor(quotas) if min(quotas) < largest_block else None
    trial = sweep(blocks, problem.weights.to(problem.dtype), labels, sums, quota, margins)

    # The sweep's own sums are in the problem's type. These float64 ones judge it.
    trial_sums = problem.change_of_sums(labels, trial, sums.shape[2]).add_(sums)
    outcomes = torch.stack([objective(problem, trial_sums), (trial != labels).sum(0)], 1).tolist()
    for slot, (value, n_moves) in enumerate(outcomes):
        if not active[slot].accept(trial[:, slot], value, int(n_moves), len(blocks)):
            trial_sums[:, slot] = sums[:, slot]
    return State(blocks, active, trial_sums), int(sum(n_moves for _, n_moves in outcomes))


def _revisit(part: Bottleneck, samples: Tensor, state: State) -> State:
    """Sweep only these samples. The sums still hold all, so the objective is the whole one."""
    (restart,) = state.active
    size = min(len(state.blocks[0].threshold), _block_size(part, None))
    run = Restart(restart.labels[samples], restart.objective, size)
    inner = State(part.blocks(size), [run], state.sums)
    for _ in range(MAX_REVISITS):
        inner, _ = _sweep(part, inner, None)
        if run.converged:
            break
    restart.labels = restart.labels.index_put((samples,), run.labels)
    restart.objective = restart.history[-1] = run.objective
    return state._replace(sums=inner.sums)


def objective(problem: Bottleneck, sums: Tensor) -> Tensor:
    """Eq. (11) for each restart, in nats, in the form that `bottleneck` derives."""
    terms = problem.weights @ phi(sums).flatten(1)
    return terms.view(sums.shape[1:]).sum(1) - problem.baseline

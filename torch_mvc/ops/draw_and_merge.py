"""Sequential information bottleneck, for a block of samples and all restarts at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.ops.bottleneck import Block, Bottleneck
from torch_mvc.ops.merge_cost import LANES, merge_costs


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


def draw_and_merge(
    problem: Bottleneck,
    starts: Tensor,
    n_clusters: int,
    block_size: int,
    sweeps: Iterable[int],
) -> list[Restart]:
    """Sweep over the samples until no single move improves any restart, or `sweeps` runs out.

    starts: (n, restarts) labels that leave no cluster empty.
    """
    blocks, weights = problem.blocks(block_size), problem.weights.to(problem.dtype)
    sums = problem.cluster_sums(starts, n_clusters)
    objectives = problem.objective(sums).tolist()
    restarts = [Restart(*pair, block_size) for pair in zip(starts.T, objectives, strict=True)]

    active = restarts
    for _ in sweeps:
        labels, quotas = torch.stack([r.labels for r in active], 1), [r.quota for r in active]
        quota = labels.new_tensor(quotas) if min(quotas) < block_size else None
        trial = sweep(blocks, weights, labels, sums, quota)
        # The sweep's own sums are in the problem's type. These float64 ones judge it.
        trial_sums = problem.change_of_sums(labels, trial, n_clusters).add_(sums)
        outcomes = torch.stack([problem.objective(trial_sums), (trial != labels).sum(0)], 1)
        for slot, (objective, n_moves) in enumerate(outcomes.tolist()):
            if not active[slot].accept(trial[:, slot], objective, int(n_moves), len(blocks)):
                trial_sums[:, slot] = sums[:, slot]

        going = [slot for slot, restart in enumerate(active) if not restart.converged]
        if not going:
            break
        sums = trial_sums if len(going) == len(active) else trial_sums[:, going]
        active = [active[slot] for slot in going]
    return restarts


def cheapest_clusters(problem: Bottleneck, used: Tensor, sums: Tensor) -> Tensor:
    """For each sample of `problem`, the fixed cluster that it costs least to merge it into.

    sums: (columns, k), the clusters' sums in the columns `used`. In other columns they are 0.
    """
    n_clusters, weights = sums.shape[1], problem.weights.to(problem.dtype)
    slots = torch.searchsorted(used, problem.used).clamp_max_(len(used) - 1)
    table = sums[slots] * (used[slots] == problem.used)[:, None]
    table = pad(table.to(weights), (0, -n_clusters % LANES), value=1)
    labels = used.new_empty(problem.n_samples)
    for block in problem.blocks(problem.n_samples):
        nowhere = table.new_zeros(len(block.threshold), table.shape[1])
        costs = merge_costs(block.rows, table, weights, nowhere)
        labels[block.samples] = costs[:, :n_clusters].argmin(1)
    return labels


def sweep(
    blocks: list[Block], weights: Tensor, labels: Tensor, sums: Tensor, quota: Tensor | None
) -> Tensor:
    """Draw each block in turn and merge its samples where it costs least, eqs. (16) and (17).

    labels: (n, restarts). sums: (columns, restarts, k). quota: (restarts,) most moves per block.
    Returns the new labels.
    """
    # Number the clusters of all restarts in one row, padded as the kernels need it.
    n_columns, n_restarts, n_clusters = sums.shape
    total = n_restarts * n_clusters
    table = weights.new_ones(n_columns, total + -total % LANES)
    table[:, :total] = sums.flatten(1)
    offsets = torch.arange(0, total, n_clusters, device=labels.device)
    clusters = labels + offsets
    members = table.new_zeros(len(labels), table.shape[1]).scatter_(1, clusters, 1)
    sizes = members.sum(0)

    for block in blocks:
        own, is_own = clusters[block.samples], members[block.samples]
        costs = merge_costs(block.rows, table, weights, is_own)
        lowest, target = costs[:, :total].unflatten(1, (n_restarts, n_clusters)).min(2)
        gains = costs.gather(1, own) - lowest
        moving = gains > block.threshold
        # Of samples that would empty their cluster, the last one stays.
        # The running count goes along rows, since a GPU gives each column only one thread.
        leaving = costs.new_zeros(costs.T.shape).scatter_(0, own.T, moving.T.to(costs))
        moving &= sizes[own] > leaving.cumsum(1).gather(0, own.T).T
        if quota is not None:
            best_first = (gains * moving).argsort(dim=0, descending=True, stable=True)
            moving &= best_first.argsort(0) < quota

        torch.where(moving, target + offsets, own, out=own)
        change = torch.zeros_like(costs).scatter_(1, own, 1).sub_(is_own)
        sizes += change.sum(0)
        table.index_add_(0, block.touched, block.transposed @ change)
    return clusters - offsets

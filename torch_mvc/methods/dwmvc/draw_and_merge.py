"""Draw and merge, eqs. (16) and (17), for a block of samples and all restarts at once."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.methods.dwmvc.bottleneck import Block, Bottleneck
from torch_mvc.methods.dwmvc.merge_cost import merge_costs
from torch_mvc.methods.dwmvc.merge_cost.formula import LANES


def cheapest_clusters(problem: Bottleneck, used: Tensor, sums: Tensor) -> Tensor:
    """For each sample of `problem`, the fixed cluster that it costs least to merge it into.

    sums: (columns, k), the clusters' sums in the columns `used`. In other columns they are 0.
    """
    slots = torch.searchsorted(used, problem.used).clamp_max_(len(used) - 1)
    table = sums[slots] * (used[slots] == problem.used)[:, None]
    return place(problem, problem.blocks(problem.n_samples), table)


def place(problem: Bottleneck, blocks: list[Block], sums: Tensor) -> Tensor:
    """`cheapest_clusters`, for sums in the problem's own columns."""
    n_clusters, weights = sums.shape[1], problem.weights.to(problem.dtype)
    table = pad(sums.to(weights), (0, -n_clusters % LANES), value=1)
    labels = problem.used.new_empty(problem.n_samples)
    for block in blocks:
        nowhere = table.new_zeros(len(block.threshold), table.shape[1])
        costs = merge_costs(block.rows, table, weights, nowhere)
        labels[block.samples] = costs[:, :n_clusters].argmin(1)
    return labels


def sweep(
    blocks: list[Block],
    weights: Tensor,
    labels: Tensor,
    sums: Tensor,
    quota: Tensor | None,
    margins: Tensor | None = None,
) -> Tensor:
    """Draw each block in turn and merge its samples where it costs least, eqs. (16) and (17).

    labels: (n, restarts). sums: (columns, restarts, k). quota: (restarts,) most moves per block.
    margins: (n,), filled with how far each sample is from moving, in the restart where it is least.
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
        by_restart = costs[:, :total].unflatten(1, (n_restarts, n_clusters))
        lowest, target = by_restart.min(2)
        gains = costs.gather(1, own) - lowest
        if margins is not None:
            second = by_restart.scatter(2, target[..., None], torch.inf).amin(2)
            margin = ((second - lowest) / block.threshold).nan_to_num(torch.inf)
            margins[block.samples] = margin.where(gains <= block.threshold, 0).amin(1)
        moving = gains > block.threshold
        # If all of a cluster's samples want to leave it, the last of them stays.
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

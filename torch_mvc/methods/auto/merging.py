"""Joining small pieces into clusters, two at a time, by the links between them."""

import torch
from torch import Tensor

FAINT = 1e-15  # gives a degree to a piece without links
LAST = 1e-20  # a factor that ranks a pair below all others


def merge(tables: Tensor, size_power: float, groups: Tensor | None = None) -> Tensor:
    """Always join the two clusters with the largest  w (d_a + d_b)^size_power / (d_a d_b).

    w is the weight of the links between them, and d_a and d_b are their degrees. With a power of 0
    that is average linkage, which joins small clusters early. With 1 it is their normalised cut,
    which leaves outliers to the end.

    tables: (trees, m, m), the weights of the links between pieces.
    groups: (m,). Pieces of different groups are joined last.
    Returns (trees, m − 1, 2), the pairs in order. The first of each then stands for their union.
    """
    n_trees, m, _ = tables.shape
    weights = (tables + tables.mT).double()
    weights = weights / weights.sum((1, 2), keepdim=True).clamp_min(FAINT) + FAINT
    degrees, trees = weights.sum(2), torch.arange(n_trees, device=tables.device)
    if groups is not None:
        weights = weights.where(groups[:, None] == groups, LAST * weights)
    strengths = _strength(weights, degrees[:, :, None], degrees[:, None], size_power)
    strengths.diagonal(dim1=1, dim2=2).fill_(-1)  # −1 marks a pair that cannot be joined
    pairs = trees.new_empty(n_trees, m - 1, 2)
    for step in range(m - 1):
        a = strengths.amax(2).argmax(1)
        b = strengths[trees, a].argmax(1)
        pairs[:, step] = torch.stack([a, b], 1)
        weights[trees, a] = weights[trees, :, a] = links = weights[trees, a] + weights[trees, b]
        degrees[trees, a] += degrees[trees, b]
        gone = (strengths[trees, a] < 0) | (strengths[trees, b] < 0)
        row = _strength(links, degrees[trees, a, None], degrees, size_power).masked_fill_(gone, -1)
        strengths[trees, a] = strengths[trees, :, a] = row
        strengths[trees, b] = strengths[trees, :, b] = torch.full_like(row, -1)
    return pairs


def cut(pairs: Tensor, n_clusters: int) -> Tensor:
    """The cluster of each piece, once all but the last merges are done: (trees, m)."""
    n_trees, m = len(pairs), pairs.shape[1] + 1
    done, pieces = pairs[:, : m - n_clusters], torch.arange(m, device=pairs.device)
    roots = pieces.repeat(n_trees, 1).scatter_(1, done[..., 1], done[..., 0])
    for _ in range(m.bit_length()):
        roots = roots.gather(1, roots)  # each pass halves the way to the root
    return ((roots == pieces).cumsum(1) - 1).gather(1, roots)


def _strength(weights: Tensor, first: Tensor, second: Tensor, size_power: float) -> Tensor:
    return (weights * (first + second) ** size_power / (first * second)).float()

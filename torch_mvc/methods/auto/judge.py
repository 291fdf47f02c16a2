"""How good a partition is, without labels: how well it fits a neighbour graph."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.sparse import CompressedRows


class Verdict(NamedTuple):
    """For each of a batch of partitions. T and T′ are the clusters at the two ends of a link."""

    clarity: Tensor  # I(T; T′) / H(T), which is 1 if no link leaves its cluster
    entropy: Tensor  # H(T)
    diversity: Tensor  # the chance that two random samples are in different clusters

    @property
    def score(self) -> Tensor:
        """From 0 to 1. Clarity alone would split off a few outliers and stop there."""
        return self.clarity * self.diversity.sqrt()


def judge(graph: CompressedRows, labels: Tensor, n_clusters: int, copies: Tensor) -> Verdict:
    """labels: (partitions, n). copies: (n,), each sample's weight."""
    tables = link_tables([graph], labels, n_clusters, copies.expand_as(labels)).double()
    tables = tables + tables.mT
    tables /= tables.sum((1, 2), keepdim=True).clamp_min(1e-12)
    shares = tables.sum(2)
    entropy = _entropy(shares)
    information = 2 * entropy - _entropy(tables.flatten(1))
    clarity = (information / entropy.clamp_min(1e-9)).clamp(0, 1)
    return Verdict(clarity, entropy, (1 - shares.square().sum(1)).relu())


def support(graph: CompressedRows, labels: Tensor, n_clusters: int) -> Tensor:
    """The chance that a walk of two steps from each sample ends in its own cluster."""
    members = memberships(labels[None], n_clusters, graph.values.dtype)[:, 0]
    return (normalize(graph @ (graph @ members), p=1) * members).sum(1)


def link_tables(
    walk: list[CompressedRows], labels: Tensor, n_clusters: int, weights: Tensor
) -> Tensor:
    """The weight of the walks from each cluster to each other: (partitions, k, k).

    walk: the graph of each step. labels and weights: (partitions, n).
    """
    tables = []
    for block in row_blocks(len(labels), labels.shape[1] * n_clusters, labels.device):
        members = memberships(labels[block], n_clusters, weights.dtype)
        ends = members.flatten(1)
        for graph in reversed(walk):
            ends = graph @ ends
        starts = members.mul_(weights[block].T[..., None])
        tables.append(starts.permute(1, 2, 0) @ ends.view_as(starts).transpose(0, 1))
    return torch.cat(tables)


def memberships(labels: Tensor, n_clusters: int, dtype: torch.dtype) -> Tensor:
    """(partitions, n) labels as (n, partitions, k) ones and zeros."""
    members = labels.new_zeros(*labels.T.shape, n_clusters, dtype=dtype)
    return members.scatter_(2, labels.T[..., None], 1.0)


def _entropy(shares: Tensor) -> Tensor:
    return -torch.xlogy(shares, shares).sum(-1)

"""How good a partition is, without labels: how well it fits each view's own neighbours."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from torch_mvc.methods.auto.space import Space
from torch_mvc.ops.sparse import for_products


class Judge:
    """Scores from the table p(t, t′): the clusters at the two ends of a link in one view.

    Each view has its own table, so a partition that fits only one view scores only in that one.
    """

    def __init__(self, spaces: list[Space]) -> None:
        self.links = [for_products(each.matrix()) for space in spaces for each in space.neighbours]
        self.dtype = spaces[0].trust.dtype
        shares = torch.cat([space.trust * space.samples.present.sum(0) for space in spaces])
        self.weights = shares.double() / shares.sum()

    def score(self, labels: Tensor, n_clusters: int) -> float:
        """The mean I(T; T′), what a sample's cluster says of a neighbour's, over √(H(T) log k).

        It is 1 for clusters of equal size that no link leaves. I alone would rather split a large
        cluster than find a small one, and I/H(T) would rather split off a few outliers.
        """
        tables = self._tables(labels, n_clusters)
        each = _entropy(tables.sum(1)) + _entropy(tables.sum(2)) - _entropy(tables.flatten(1))
        entropy = float(_entropy(labels.bincount().double() / len(labels)))
        information = max(float(self.weights @ each), 0)
        return information / math.sqrt(entropy * math.log(n_clusters)) if entropy > 0 else 0

    def modularity(self, labels: Tensor, n_clusters: int) -> float:
        """The share of links within clusters, less that of chance. Too many clusters lower it."""
        tables = self._tables(labels, n_clusters)
        each = (tables.diagonal(dim1=1, dim2=2) - tables.sum(1) * tables.sum(2)).sum(1)
        return max(float(self.weights @ each), 0)

    def support(self, labels: Tensor, n_clusters: int) -> Tensor:
        """The share of each sample's links, over the views it has, that stay in its cluster."""
        members = one_hot(labels, n_clusters).to(self.dtype)
        votes = torch.zeros_like(members)
        for links, weight in zip(self.links, self.weights.tolist(), strict=True):
            votes.add_(links @ members, alpha=weight)
        return (normalize(votes, p=1) * members).sum(1)

    def _tables(self, labels: Tensor, n_clusters: int) -> Tensor:
        members = one_hot(labels, n_clusters).to(self.dtype)
        tables = torch.stack([members.T @ (links @ members) for links in self.links]).double()
        return tables / tables.sum((1, 2), keepdim=True).clamp_min(1)


def _entropy(shares: Tensor) -> Tensor:
    return -torch.xlogy(shares, shares).sum(-1)

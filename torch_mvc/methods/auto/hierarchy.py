"""One tree through the fitted clusters, which gives nested labels for any number of clusters."""

import heapq
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.auto.forest import Forest
from torch_mvc.methods.auto.judge import link_tables
from torch_mvc.methods.auto.merging import cut, merge


class Hierarchy(NamedTuple):
    leaves: Tensor  # (n,), each sample's leaf
    pairs: Tensor  # (leaves − 1, 2), see `merge`

    def labels_at(self, n_clusters: int, points: Tensor) -> Tensor:
        """Beyond the leaves, `points` are halved. Equal points stay together."""
        if n_clusters <= len(self.pairs) + 1:
            return cut(self.pairs[None], n_clusters)[0, self.leaves]
        return _bisect(self.leaves.cpu(), points.cpu(), n_clusters).to(self.leaves.device)


def build_hierarchy(
    labels: Tensor, forest: Forest, tree: int, are_separate: bool
) -> tuple[Tensor, Tensor]:
    """The leaves are the parts that the clusters have of a tree's pieces. Each is a subtree."""
    m, linkage = forest.n_pieces, forest.linkages[are_separate]
    kinds, leaves = (labels * m + forest.pieces[tree]).unique(return_inverse=True)
    table = link_tables(linkage.walk, leaves[None], len(kinds), forest.graphs.copies[None])
    return leaves, merge(table, linkage.size_power, groups=kinds // m)[0]


def _bisect(labels: Tensor, points: Tensor, n_clusters: int) -> Tensor:
    """Always halve the cluster with the largest sum of squares, across its farthest point."""
    labels, points = labels.clone(), points.double()
    queue: list[tuple[float, int, Tensor, Tensor]] = []

    def offer(cluster: int, rows: Tensor) -> None:
        offsets = points[rows] - points[rows].mean(0)
        squares = offsets.square().sum(1)
        moved = offsets @ offsets[squares.argmax()] > 0
        if moved.any() and not moved.all():
            heapq.heappush(queue, (-float(squares.sum()), cluster, rows[~moved], rows[moved]))

    sizes = labels.bincount().tolist()
    for cluster, rows in enumerate(labels.argsort(stable=True).split(sizes)):
        offer(cluster, rows)
    for new in range(len(sizes), n_clusters):
        if not queue:
            break
        _, cluster, staying, moving = heapq.heappop(queue)
        labels[moving] = new
        offer(cluster, staying)
        offer(new, moving)
    return labels

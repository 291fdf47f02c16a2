"""One tree through the fitted clusters, which gives nested labels for any number of clusters."""

import heapq

import torch
from torch import Tensor

from torch_mvc.methods.auto.forest import MIN_PIECE_SIZE, Forest
from torch_mvc.methods.auto.judge import memberships
from torch_mvc.methods.auto.merging import cut
from torch_mvc.ops.sparse import group_sums


def labels_at(leaves: Tensor, pairs: Tensor, points: Tensor, n_clusters: int) -> Tensor:
    """Beyond the leaves, `points` are halved. Equal points stay together."""
    if n_clusters <= len(pairs) + 1:
        return cut(pairs[None], n_clusters)[0, leaves]
    return _bisect(leaves.cpu(), points.cpu(), n_clusters).to(leaves.device)


def build_hierarchy(
    labels: Tensor, forest: Forest, tree: int, are_separate: bool
) -> tuple[Tensor, Tensor]:
    """Each sample's leaf, and the pairs of leaves in the order in which they merge.

    The leaves are the parts that the clusters have of a tree's pieces. Each cluster is a subtree.
    """
    m, linkage = forest.n_pieces, forest.linkages[are_separate]
    pieces = _without_slivers(forest.pieces[tree], labels, forest)
    kinds, leaves = (labels * m + pieces).unique(return_inverse=True)
    copies, points = forest.graphs.copies, forest.graphs.points
    return leaves, linkage.merge(leaves[None], copies[None], points, groups=kinds // m)[0]


def _without_slivers(pieces: Tensor, labels: Tensor, forest: Forest) -> Tensor:
    """A few samples that the votes moved would be a leaf. They join their neighbours' piece."""
    m, graph = forest.n_pieces, forest.graphs.near
    cells = labels * m + pieces
    sizes = group_sums(cells, torch.ones_like(cells), (int(labels.max()) + 1) * m)
    is_solid = (sizes >= MIN_PIECE_SIZE).view(-1, m)
    votes = graph @ memberships(pieces[None], m, graph.values.dtype)[:, 0]
    best = votes.add_(1).mul_(is_solid[labels]).argmax(1)
    return best.where(~is_solid[labels, pieces] & is_solid.any(1)[labels], pieces)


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

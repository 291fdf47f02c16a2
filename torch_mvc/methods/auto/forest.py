"""Partitions made by splitting the samples finely and merging the pieces on the graphs.

k-means alone would halve a large cluster and join two small ones. It is only asked for the pieces.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.auto.graphs import FEW_DIMENSIONS, Graphs
from torch_mvc.methods.auto.judge import Verdict, judge, link_tables, memberships
from torch_mvc.methods.auto.merging import cut, merge
from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.gram import squared_distances
from torch_mvc.ops.kmeans import lloyd, nearest_centres, plus_plus
from torch_mvc.ops.sparse import CompressedRows, group_means, group_sums

PIECES_PER_CLUSTER, MIN_PIECES, MIN_PIECE_SIZE = 3, 16, 4
VOTING_ROUNDS = 3
WEAK_LINK = 1e-7
# Clusters are separate if they lack less than this of full clarity: in all graphs, or in the joint.
MAX_BLUR, MAX_JOINT_BLUR = 0.2, 0.02


class Linkage(NamedTuple):
    walk: list[CompressedRows]  # two pieces are linked by the walks with a step on each of these
    size_power: float  # see `merge`

    def merge(
        self, pieces: Tensor, weights: Tensor, points: Tensor, groups: Tensor | None = None
    ) -> Tensor:
        """pieces and weights: (trees, n). Where no links are left, the nearest are joined."""
        m = int(pieces.max()) + 1
        tables = link_tables(self.walk, pieces, m, weights).double()
        closeness = torch.stack([_closeness(each, m, points) for each in pieces])
        return merge(tables + WEAK_LINK * closeness, self.size_power, groups)


class Partitions(NamedTuple):
    """One partition from each tree."""

    labels: Tensor  # (trees, n)
    verdict: Verdict
    are_separate: bool
    clarity_power: int  # see `merits`

    def merits(self, verdict: Verdict) -> Tensor:
        """What ranks these partitions, and others beside them.

        Where cuts cross few links they differ little in clarity, so that diversity would win by
        halving a large cluster. Clarity then counts for more.
        """
        return verdict.score * verdict.clarity**self.clarity_power


class Forest:
    """Trees for about `n_clusters`, each from its own pieces.

    Each set of pieces is merged in two ways. Where clusters overlap, average linkage on wide
    neighbourhoods resists noise and tight groups of outliers. Where they are separate, cutting the
    fewest sharp links finds them however small or long they are.
    """

    def __init__(
        self,
        graphs: Graphs,
        n_clusters: int,
        n_trees: int,
        n_steps: int,
        generator: torch.Generator,
        resample: bool = False,
    ) -> None:
        """resample: grow every second tree on a resampling of the samples."""
        self.graphs, points = graphs, graphs.points
        self.n_pieces = m = piece_count(len(points), n_clusters)
        self.pieces = _split(points, m, n_trees, n_steps, generator)
        weights = graphs.copies.repeat(n_trees, 1)
        if resample:
            # The Bayesian bootstrap weighs each sample at random, so the graphs stay as they are.
            draws = torch.empty(weights[1::2].shape, device="cpu").exponential_(generator=generator)
            weights[1::2] *= draws.to(weights)
        if graphs.dimensions < FEW_DIMENSIONS:
            # There, any cut through a large cluster crosses few links, and would pass for a border.
            overlapping = Linkage([graphs.near, graphs.near], size_power=0.5)
        else:
            overlapping = Linkage([graphs.near, graphs.wide(n_clusters)], size_power=0)
        self.linkages = [overlapping, Linkage([graphs.sharp, graphs.sharp], size_power=0.5)]
        self._pairs = [each.merge(self.pieces, weights, points) for each in self.linkages]

    def at(self, k: int, keep_all: bool) -> Partitions:
        """k clusters from each tree, of the kind that suits the samples.

        keep_all: keep a cluster even if all of its samples vote for other ones.
        """
        graphs = self.graphs
        labels = torch.cat(
            [
                vote(linkage.walk[0], cut(pairs, k).gather(1, self.pieces), k, keep_all)
                for linkage, pairs in zip(self.linkages, self._pairs, strict=True)
            ]
        )
        verdict = judge(graphs.sharp, labels, k, graphs.copies)
        joint = judge(graphs.joint, labels, k, graphs.copies)
        blur, joint_blur = (1 - each.clarity.view(2, -1).amax(1) for each in (verdict, joint))
        entropy = verdict.entropy.view(2, -1).mean(1)
        # The more lopsided a partition is, the more likely its small clusters are mere outliers.
        is_clear = blur[1] <= torch.minimum(blur[0], MAX_BLUR * entropy[1] / entropy[0])
        is_apart = joint_blur[1] <= joint_blur[0].clamp_max(MAX_JOINT_BLUR)
        kind = int(is_clear | is_apart | (blur[1] < MAX_BLUR * blur[0]))
        verdict = Verdict(*(part.chunk(2)[kind] for part in verdict))
        power = 2 if kind or graphs.dimensions < FEW_DIMENSIONS else 0
        return Partitions(labels.chunk(2)[kind], verdict, bool(kind), power)


def piece_count(n_samples: int, n_clusters: int) -> int:
    wanted = max(PIECES_PER_CLUSTER * n_clusters + 4, MIN_PIECES)
    return min(wanted, max(n_samples // MIN_PIECE_SIZE, 2 * n_clusters), n_samples)


def vote(graph: CompressedRows, labels: Tensor, n_clusters: int, keep_all: bool) -> Tensor:
    """Move each sample to the cluster that most of its links lead to. labels: (partitions, n)."""
    blocks = row_blocks(len(labels), labels.shape[1] * n_clusters, labels.device)
    return torch.cat([_vote(graph, labels[block], n_clusters, keep_all) for block in blocks])


def _vote(graph: CompressedRows, labels: Tensor, n_clusters: int, keep_all: bool) -> Tensor:
    for _ in range(VOTING_ROUNDS):
        members = memberships(labels, n_clusters, graph.values.dtype).flatten(1)
        votes = (graph @ members).add_(members, alpha=1e-6)  # a sample without links stays
        moved = votes.unflatten(1, (-1, n_clusters)).max(2).indices.T
        labels = _undo_emptying(labels, moved, n_clusters) if keep_all else moved
    return labels


def _undo_emptying(before: Tensor, after: Tensor, n_clusters: int) -> Tensor:
    """Samples return to a cluster that was emptied. That may empty another, and so on."""
    while True:
        returning = ~occupied(after, n_clusters).gather(1, before)
        if not returning.any():
            return after
        after = before.where(returning, after)


def occupied(labels: Tensor, n_clusters: int) -> Tensor:
    """Which clusters have a sample: (partitions, n) -> (partitions, k)."""
    return labels.new_zeros(len(labels), n_clusters, dtype=torch.bool).scatter_(1, labels, True)


def stability(labels: Tensor, n_clusters: int) -> float:
    """The mean adjusted Rand index between each partition and the next."""
    n_trees, n = labels.shape
    trees = torch.arange(n_trees, device=labels.device)[:, None]
    cells = ((trees * n_clusters + labels) * n_clusters + labels.roll(1, 0)).flatten()
    tables = group_sums(cells, torch.ones_like(cells), n_trees * n_clusters**2).double()
    tables = tables.view(n_trees, n_clusters, n_clusters)
    both, first, second = (
        (counts * (counts - 1)).sum(1) / max(n * (n - 1), 1)
        for counts in (tables.flatten(1), tables.sum(2), tables.sum(1))
    )
    chance = first * second
    return float(((both - chance) / ((first + second) / 2 - chance)).nan_to_num(1).mean())


def _closeness(pieces: Tensor, n_pieces: int, points: Tensor) -> Tensor:
    """(m, m) weights that sum to about n, and fall with the squared distance between the means."""
    sizes = group_sums(pieces, torch.ones_like(points[:, 0]), n_pieces)
    distances = squared_distances(group_means(pieces, points, n_pieces)).double()
    return sizes.outer(sizes) / len(points) / (0.01 + (distances / distances.mean()).nan_to_num())


def _split(
    points: Tensor, n_pieces: int, n_trees: int, n_steps: int, generator: torch.Generator
) -> Tensor:
    """(trees, n) labels from k-means. Every piece has a sample, even if many points coincide."""
    centres = lloyd(points, plus_plus(points, n_pieces, n_trees, generator), n_steps)[0]
    pieces = nearest_centres(points, centres)[1]
    if occupied(pieces, n_pieces).all():
        return pieces
    dealt = torch.arange(len(points), device=points.device).expand_as(pieces) % n_pieces
    return _undo_emptying(dealt, pieces, n_pieces)

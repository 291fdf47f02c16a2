"""The neighbour graphs on which samples are grouped and partitions are judged."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.methods.auto.space import Space, are_unrelated
from torch_mvc.methods.auto.whitening import count_dimensions
from torch_mvc.ops.neighbours import TIE, Links, Nearest, NeighbourIndex, adaptive_links
from torch_mvc.ops.reach import REACH
from torch_mvc.ops.scaling import unit_rows
from torch_mvc.ops.sparse import CompressedRows

NEAR, MAX_WIDE = 15, 128  # neighbours in all views together
FADING_NEIGHBOUR = 7
FAINTEST = 1e-6  # products of far smaller weights would be subnormal, and slow
SMOOTHING_STEPS = 3
MIN_COPIES = 4
FEW_DIMENSIONS = 6  # samples that span fewer have no use for the wide graph


@dataclass(frozen=True)
class Graphs:
    """Each graph is an (n, n) matrix whose rows sum to at most 1."""

    near: CompressedRows  # half from all views together, and half from each view alone
    sharp: CompressedRows  # the same links, with weights that fade quickly
    joint: CompressedRows  # like `sharp`, from all views together only
    nearest: list[Nearest]  # in all views together: in each space, and in each one whitened
    shares: list[float]  # of those
    points: Tensor  # (n, d), the components, smoothed over `near`
    copies: Tensor  # (n,), each sample's weight
    dimensions: float  # that the samples span, in effect

    @property
    def joint_links(self) -> Links:
        columns, weights = self.joint.columns.long(), self.joint.values
        return Links(columns.view(len(self.points), -1), weights.view(len(self.points), -1))

    def wide(self, n_clusters: int) -> CompressedRows:
        """Links to as many samples as an average cluster has, which averages out their noise."""
        count = _wide_count(len(self.points), n_clusters)
        return _mean([adaptive_links(each.first(count + 1)) for each in self.nearest], self.shares)


def build_graphs(spaces: list[Space], copies: Tensor, fewest_clusters: int) -> Graphs:
    dimensions = count_dimensions(spaces[-1].scores)
    most = NEAR if dimensions < FEW_DIMENSIONS else MAX_WIDE
    count = min(_wide_count(len(copies), fewest_clusters), most) + 1  # links keep one fewer
    plain = [NeighbourIndex(space.samples, space.weights).query(count) for space in spaces]
    whitened = [
        NeighbourIndex(space.whitened).query(count) if space.whitened else nearest
        for space, nearest in zip(spaces, plain, strict=True)
    ]
    trust = normalize(torch.stack([space.trust for space in spaces]).flatten(), p=1, dim=0)
    of_space = trust.view(len(spaces), -1).sum(1).tolist()
    shares = [share / 2 for share in 2 * of_space]

    fused = [_among_copies(each, copies) for each in plain + whitened]
    alone = [_among_copies(view.nearest, copies) for space in spaces for view in space.views]
    lists = [each.first(NEAR + 1) for each in fused] + alone
    halves = [share / 2 for share in shares + trust.tolist()]
    if are_unrelated(spaces) and any(view.is_categories for view in spaces[-1].views):
        # Only a view's own links would cross from one category to another.
        lists, halves = lists[: len(fused)], shares
    near, fading = _mean(list(map(adaptive_links, lists)), halves), list(map(fading_links, lists))
    sharp, joint = _mean(fading, halves), _mean(fading[: len(spaces)], of_space)
    points = _smoothed_components(spaces, of_space, near)
    return Graphs(near, sharp, joint, fused, shares, points, copies.to(points), dimensions)


def fading_links(nearest: Nearest) -> Links:
    """Weights that sum to 1, and fall by a factor of e within the first few neighbours.

    So a small cluster far from the rest keeps its links to itself, however many are asked for.
    """
    beyond = (nearest.distances - nearest.distances[:, :1])[:, :-1]
    scale = beyond[:, : FADING_NEIGHBOUR + 1].nan_to_num(0, 0).amax(1, keepdim=True)
    weights = (beyond / -scale.clamp_min(TIE)).exp_()
    weights = weights.where(weights > FAINTEST, 0)
    return Links(nearest.columns[:, :-1], normalize(weights, p=1))


def _among_copies(nearest: Nearest, copies: Tensor) -> Nearest:
    """A few much repeated rows that lie far from all others link only to themselves, and evenly.

    A repeated row within a cluster keeps its links, so that it does not become a cluster itself.
    """
    is_repeated = copies[:, None] >= MIN_COPIES
    if not is_repeated.any():
        return nearest
    columns, distances = nearest
    radius = distances[:, : NEAR + 1].nan_to_num(0, 0).amax(1).clamp_min(TIE)
    is_far = distances.isfinite() & (distances > REACH**2 * radius[columns])
    n_close = is_far.int().argmax(1, keepdim=True)
    is_apart = is_repeated & is_far.any(1, keepdim=True) & (n_close <= FADING_NEIGHBOUR)
    rows, slots = (torch.arange(size, device=columns.device) for size in columns.shape)
    group = torch.cat([rows[:, None], columns], 1).gather(1, slots % (n_close + 1))
    return Nearest(group.where(is_apart, columns), distances.masked_fill(is_apart, 0))


def _wide_count(n_samples: int, n_clusters: int) -> int:
    fewest = min(NEAR // 2 + 1, max(n_samples // 2, 1))
    return min(max(n_samples // max(n_clusters, 3), fewest), MAX_WIDE)


def _smoothed_components(spaces: list[Space], shares: list[float], near: CompressedRows) -> Tensor:
    """Averaging over neighbours draws each cluster together, at less cost than eigenvectors."""
    parts = (space.whitened.views[0] if space.whitened else space.scores for space in spaces)
    points = torch.cat([part * share**0.5 for part, share in zip(parts, shares, strict=True)], 1)
    for _ in range(SMOOTHING_STEPS):
        points = near @ points
    if all(space.whitened for space in spaces):
        points = unit_rows(points, points.dtype)
    return points - points.mean(0)


def _mean(graphs: list[Links], shares: list[float]) -> CompressedRows:
    """A link that several graphs have is stored once for each, which saves a sort."""
    columns = torch.cat([each.columns for each in graphs], 1).int()
    weights = torch.cat([each.weights * s for each, s in zip(graphs, shares, strict=True)], 1)
    return CompressedRows.of_equal_rows(columns, weights)

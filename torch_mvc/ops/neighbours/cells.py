"""Cells: small groups of nearby samples, and which of them lie near a query.

Both are worked out on a sketch, which has a few principal components of each view.
"""

import math

import torch
from torch import Tensor

from torch_mvc.ops.blocks import random_rows
from torch_mvc.ops.gram import principal_axes
from torch_mvc.ops.kmeans import lloyd, nearest_centres
from torch_mvc.ops.neighbours.closeness import Closeness
from torch_mvc.ops.neighbours.exact import exact_search
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import column_counts
from torch_mvc.ops.sparse import for_products, group_means, take_columns, take_rows

SKETCH_WIDTH, MIN_VIEW_WIDTH, SKETCH_ROWS = 64, 24, 2048
MIN_CAPACITY, MEAN_FILL = 128, 0.7
ROWS_PER_CELL, LLOYD_STEPS = 20, 4  # for k-means, which need only be rough


class Cells:
    """members: (cells, capacity), each cell's samples and then zeros. sizes: how many it has.

    cell_of and slot_of: (n,), each sample's place in `members`.
    """

    def __init__(self, closeness: Closeness, generator: torch.Generator) -> None:
        samples = closeness.samples
        sketch, self._queries = _sketches(closeness, generator)
        points = torch.cat(sketch.views, 1)
        if not samples.is_complete:
            # Samples that lack the same views have the same kind of distances to a query.
            spread = points.var(0, correction=0).sum().sqrt()
            points = torch.cat([points, spread * samples.present], 1)
        points -= points.mean(0)
        # Larger cells keep the comparison of all samples with all centres from growing as n².
        # Fetching a sparse query costs more than comparing it with a small cell.
        growth = 2 if closeness.is_sparse else 1 / 2
        self.capacity = 32 * round(max(MIN_CAPACITY, math.sqrt(len(points)) * growth) / 32)
        groups = _rough_kmeans(
            points, math.ceil(len(points) / (MEAN_FILL * self.capacity)), generator
        )
        self.cell_of, self.slot_of = _split(groups, points, self.capacity)
        self.sizes: list[int] = self.cell_of.bincount().tolist()
        self.members = groups.new_zeros(len(self.sizes), self.capacity)
        self.members[self.cell_of, self.slot_of] = torch.arange(len(points), device=points.device)
        self._centres = Closeness(
            _centres(sketch, self.cell_of, len(self)), self._queries, closeness.weights
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def nearest(self, count: int, rows: Tensor | None = None) -> Tensor:
        """For these queries, or for all, the `count` cells with the nearest centres, in order."""
        return exact_search(self._centres, count, rows).columns


def _sketches(closeness: Closeness, generator: torch.Generator) -> tuple[Samples, Samples]:
    """Of the samples and of the queries."""
    samples, queries = closeness.samples, closeness.queries
    width = max(SKETCH_WIDTH // len(samples.views), MIN_VIEW_WIDTH)
    axes = [_axes(view, present, width, generator) for view, present in samples.each_view()]
    sketch = samples.map(_project, axes)
    return sketch, sketch if closeness.is_among_samples else queries.map(_project, axes)


def _axes(
    view: Tensor, present: Tensor, width: int, generator: torch.Generator
) -> tuple[Tensor, Tensor] | None:
    """The features that some samples use, and principal axes on them. None keeps a narrow view."""
    if view.shape[1] <= 1.5 * width:
        return None
    rows = present.nonzero()[:, 0]
    some = take_rows(view, rows[random_rows(len(rows), SKETCH_ROWS, generator, view.device)])
    used = column_counts(some).nonzero()[:, 0]  # hashed text has millions of empty features
    if not len(used):
        return used, torch.zeros(0, 1, dtype=view.dtype, device=view.device)
    if not view.is_sparse:
        used = torch.arange(view.shape[1], device=view.device)  # which spares a copy of the view
    return used, principal_axes(take_columns(some, used), width)


def _project(view: Tensor, projection: tuple[Tensor, Tensor] | None) -> Tensor:
    if projection is None:
        return view.to_dense()
    used, axes = projection
    if not len(used):
        return axes.new_zeros(len(view), 1)
    return for_products(take_columns(view, used) if view.is_sparse else view) @ axes


def _rough_kmeans(points: Tensor, n_groups: int, generator: torch.Generator) -> Tensor:
    """Groups that are near each other mostly get consecutive numbers."""
    some = points[random_rows(len(points), ROWS_PER_CELL * n_groups, generator, points.device)]
    centres = some[random_rows(len(some), n_groups, generator, points.device)][None]
    centres = lloyd(some, centres, LLOYD_STEPS)[0]
    regions = nearest_centres(centres[0], centres[:, :: math.isqrt(n_groups)])[1][0]
    return nearest_centres(points, centres[:, regions.argsort(stable=True)])[1][0]


def _split(groups: Tensor, points: Tensor, capacity: int) -> tuple[Tensor, Tensor]:
    """Cut each group into as few equal cells as hold it. Returns each sample's cell and slot."""
    sizes, rows = groups.bincount(), torch.arange(len(groups), device=groups.device)
    # The cuts run across the line from a group's mean to its farthest member.
    offsets = points - group_means(groups, points, len(sizes))[groups]
    by_distance = offsets.square().sum(1).argsort(stable=True)
    farthest = by_distance[
        torch.zeros_like(sizes).scatter_reduce(0, groups[by_distance], rows, "amax")
    ]
    order = (offsets * offsets[farthest[groups]]).sum(1).argsort(stable=True)
    ordered, regrouped = groups[order].sort(stable=True)

    n_cells, rank = -(-sizes // capacity), rows - torch.searchsorted(ordered, ordered)
    cells = (n_cells.cumsum(0) - n_cells)[ordered] + rank * n_cells[ordered] // sizes[ordered]
    slots, places = rows - torch.searchsorted(cells, cells), order[regrouped].argsort()
    return cells[places], slots[places]


def _centres(sketch: Samples, cell_of: Tensor, n_cells: int) -> Samples:
    """A cell has the views that at least a quarter of its samples have."""
    shares = group_means(cell_of, sketch.present.to(sketch.views[0]), n_cells)
    factors = (1 / shares).where(shares >= 1 / 4, 0).T[..., None]
    means = [group_means(cell_of, view, n_cells) for view in sketch.views]
    return Samples(means, shares >= 1 / 4).map(torch.mul, factors)

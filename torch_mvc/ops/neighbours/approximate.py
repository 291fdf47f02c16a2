"""The approximate search, which compares each query with the samples of its nearest cells.

The distances that it returns are exact. What it can miss is a neighbour in a cell that was not
probed. So some queries are also searched exactly, and they decide how many cells are probed.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.blocks import even_slices, random_rows, row_blocks
from torch_mvc.ops.linalg import pick_rows
from torch_mvc.ops.neighbours.cells import Cells
from torch_mvc.ops.neighbours.closeness import Closeness
from torch_mvc.ops.neighbours.exact import TIE, Nearest, closest, exact_search
from torch_mvc.ops.tuning import tuning

AUDITED_QUERIES = 256
TARGET_RECALL = 0.97  # three standard errors above 0.95, for that many queries
# In words and citations, the few far neighbours are what ties a tight group to its cluster.
SPARSE_TARGET_RECALL = 0.995
MIN_PROBES = 3
MAX_CANDIDATES = 16_384  # for each query, which keeps the time linear where no search does well
BATCH_BLOCKS = 3  # the scores of one batch of queries take as much memory as this many blocks


class Plan(NamedTuple):
    cells: Cells
    n_probes: int
    recall: float  # the share of the audited queries' neighbours that so many probes find


def plan_search(closeness: Closeness, count: int) -> Plan:
    """The fewest probes that reach the target. It is the same in every call."""
    generator = torch.Generator().manual_seed(0)
    cells = Cells(closeness, generator)
    rows = random_rows(len(closeness.queries), AUDITED_QUERIES, generator, cells.members.device)
    hits = torch.cat([_hits(block, cells, count) for block in closeness.with_all(rows)])
    found = hits.gather(1, cells.nearest(len(cells), rows)).cumsum(1).clamp_max_(count).sum(0)
    recalls = (found.double() / found[-1]).nan_to_num(1)

    mean_size = len(closeness.samples) / len(cells)
    fewest = max(MIN_PROBES, math.ceil(2 * count / mean_size))
    most = max(math.ceil(MAX_CANDIDATES / mean_size), 8 * fewest)
    target = SPARSE_TARGET_RECALL if closeness.is_sparse else TARGET_RECALL
    n_probes = min(max(int((recalls < target).sum()) + 1, fewest), most, len(cells))
    return Plan(cells, n_probes, float(recalls[n_probes - 1]))


def approximate_search(closeness: Closeness, count: int, plan: Plan) -> Nearest:
    cells, device = plan.cells, closeness.left.device
    probes = cells.nearest(plan.n_probes)
    # Queries of one region probe the same few cells, so each product of a batch is a large one.
    order = probes[:, 0].argsort(stable=True)
    row_elements = plan.n_probes * cells.capacity
    batch_size = max(BATCH_BLOCKS * tuning(device).block_elements // row_elements, 1)
    space = closeness.left.new_empty(min(batch_size, len(order)) * plan.n_probes, cells.capacity)
    nearest = Nearest.empty(len(order), count, space)
    for batch in even_slices(len(order), batch_size):
        rows = order[batch]
        places = _score_(space, closeness, cells, rows, probes[rows])
        for block in row_blocks(len(rows), 8 * row_elements, device):
            slots, distances = closest(pick_rows(space, places[block]).flatten(1), count)
            cell = probes[rows[block]].gather(1, slots // cells.capacity)
            nearest.put_(
                rows[block], Nearest(cells.members[cell, slots % cells.capacity], distances)
            )

    # An outlier's cells may hold too few samples.
    short = (nearest.distances[:, -1].isinf() & closeness.queries.present.any(1)).nonzero()[:, 0]
    if len(short):
        nearest.put_(short, exact_search(closeness, count, short))
    return nearest


def _hits(closeness: Tensor, cells: Cells, count: int) -> Tensor:
    """How many true neighbours each cell has for each query. Any that ties with the last counts."""
    last = closest(closeness, count).distances[:, -1:]
    is_neighbour = (closeness >= (last + TIE) / -2) & (closeness > torch.finfo(closeness.dtype).min)
    rows, columns = is_neighbour.nonzero(as_tuple=True)
    counts = (rows * len(cells) + cells.cell_of[columns]).bincount(
        minlength=len(closeness) * len(cells)
    )
    return counts.view(len(closeness), len(cells))


def _score_(
    space: Tensor, closeness: Closeness, cells: Cells, rows: Tensor, probes: Tensor
) -> Tensor:
    """Write a row of `space` for each probe, with one product for each cell. Returns which row."""
    probed, order = probes.flatten().sort(stable=True)
    askers, counts = rows[order // probes.shape[1]], probed.bincount(minlength=len(cells)).tolist()
    scores = space[: len(order)].fill_(-torch.inf)
    for cell, (part, asking) in enumerate(
        zip(scores.split(counts), askers.split(counts), strict=True)
    ):
        if counts[cell]:
            size = cells.sizes[cell]
            closeness.write_(part[:, :size], asking, cells.members[cell, :size])
    if closeness.is_among_samples:
        at_home = (cells.cell_of[askers] == probed).nonzero()[:, 0]
        scores[at_home, cells.slot_of[askers[at_home]]] = -torch.inf
    places = torch.empty_like(order)
    places[order] = torch.arange(len(order), device=order.device)
    return places.view_as(probes)

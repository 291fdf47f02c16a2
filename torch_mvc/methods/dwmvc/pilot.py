"""A smaller copy of a large problem, on which the restarts compete before one of them goes on."""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.dwmvc.bottleneck import Bottleneck
from torch_mvc.ops.blocks import random_rows
from torch_mvc.ops.sparse import count_entries, take_columns, take_rows

MIN_TERMS = 3e7  # non-zeros × clusters, below which a problem of few samples is not thinned
MIN_ROWS, ROWS_PER_CLUSTER = 4000, 100
ROW_ENTRIES = 256  # that a row keeps in each view


class Pilot(NamedTuple):
    problem: Bottleneck
    rows: Tensor  # its samples, among all


def count_rows(n_samples: int, n_clusters: int) -> int:
    n_rows = max(MIN_ROWS, ROWS_PER_CLUSTER * n_clusters)
    return n_rows if 3 * n_rows < n_samples else n_samples


def thinned(
    contents: list[Tensor], contexts: list[Tensor], n_clusters: int
) -> tuple[Tensor, list[Tensor]] | None:
    """Some rows, and their counts in some of the columns. None if that would save too little."""
    n, device = len(contents[0]), contents[0].device
    counts, generator = list(map(count_entries, contents)), torch.Generator().manual_seed(0)
    n_rows = count_rows(n, n_clusters)
    shares = [min(ROW_ENTRIES * n / max(count, 1), 1) for count in counts]
    n_links = sum(map(count_entries, contexts))
    n_entries = n_links + sum(counts)
    n_kept = n_rows / n * (n_links + sum(min(count, ROW_ENTRIES * n) for count in counts))
    if (n_rows == n and n_entries * n_clusters < MIN_TERMS) or 2 * n_kept > n_entries:
        return None
    rows, kept = random_rows(n, n_rows, generator, device), []
    for view, share in zip(contents, shares, strict=True):
        columns = random_rows(view.shape[1], round(share * view.shape[1]), generator, device)
        kept.append(take_columns(view if n_rows == n else take_rows(view, rows), columns))
    return rows, kept

"""Leaving most copies of a much repeated sample out of a graph.

Hundreds of copies outweigh the few links that tie them to their cluster, so the graph's embedding
would give them a cluster of their own.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.graph import Graph
from torch_mvc.ops.repeats import first_copies
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import coo_matrix

MAX_COPIES = 20  # enough for a cluster that has nothing else


class Thinning(NamedTuple):
    kept: Tensor  # the rows that are fitted, in ascending order
    source: Tensor  # (n,), the place among those of each row, or else of its first copy

    def expand(self, affinity: Tensor) -> Tensor:
        """A graph on all samples. One that was left out has its copy's links, and none to it."""
        links = affinity.to_sparse_coo().index_select(0, self.source).coalesce()
        rows, columns = links.indices()
        indices, n = torch.stack([rows, self.kept[columns]]), len(self.source)
        return Graph(coo_matrix(indices, links.values(), (n, n))).matrix()


def thin_copies(samples: Samples, n_clusters: int) -> Thinning | None:
    """Keep the first few of each group of equal samples. None keeps all."""
    first_copy = first_copies(samples)
    ordered, order = first_copy.sort(stable=True)
    earlier_copies = order.argsort() - torch.searchsorted(ordered, first_copy)
    is_kept = earlier_copies < max(MAX_COPIES, n_clusters)  # so there is a sample for each cluster
    if is_kept.all():
        return None
    places = is_kept.cumsum(0) - 1
    return Thinning(is_kept.nonzero()[:, 0], places.where(is_kept, places[first_copy]))

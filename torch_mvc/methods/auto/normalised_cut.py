"""A further candidate: spectral clustering of the joint graph."""

import torch
from torch import Tensor

from torch_mvc.methods.auto.graphs import Graphs
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.notices import warnings_as_notes
from torch_mvc.ops.scaling import unit_rows
from torch_mvc.ops.spectral import laplacian_eigenvectors

N_STARTS = 5


def normalised_cut(graphs: Graphs, n_clusters: int, generator: torch.Generator) -> Tensor | None:
    """Merging is greedy, and along a few dimensions it can pass by the best cut.

    Returns None if a sample has no links, or a cluster stays empty.
    """
    graph = Graph.from_sparse(graphs.joint_links.matrix())
    if not graph.degrees.all():
        return None
    with warnings_as_notes("Of the candidate normalised cut: "):
        _, embedding = laplacian_eigenvectors(graph, n_clusters, normalised=True)
        labels = kmeans(
            unit_rows(embedding, embedding.dtype), n_clusters, N_STARTS, generator
        ).labels
    return labels if len(labels.unique()) == n_clusters else None

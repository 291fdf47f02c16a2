"""Candidate embeddings of the fused views: three neighbour graphs and principal components."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.auto.space import Space, near_count
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.neighbours import Nearest, find_nearest
from torch_mvc.ops.spectral import laplacian_eigenvectors

MAX_WIDE = 128
MAX_SMALL_SAMPLES = 20_000
MIN_LINK = 1e-6  # gives a degree to a sample of which no view says anything
ZERO = 1e-5  # each eigenvalue below this is one component of a graph


class Embedding(NamedTuple):
    name: str
    vectors: Tensor  # (n, at most the count asked for), the most important first
    n_pieces: int = 0  # components of the graph, if it is one. Fewer vectors are arbitrary.


def is_small(n_samples: int) -> bool:
    """Whether the costly candidates run. The device has no say, so that all devices agree."""
    return n_samples <= MAX_SMALL_SAMPLES


def embeddings(space: Space, n_clusters: int, count: int) -> Iterator[Embedding]:
    """A near graph follows thin shapes, a wide one averages out noise, and a whitened one looks
    past the strongest directions.

    n_clusters: sets the size of the neighbourhoods. count: the columns of each embedding.
    """
    n = len(space.samples)
    near, many = near_count(n, n_clusters), min(n // max(n_clusters, 3), MAX_WIDE) * is_small(n)
    nearest = find_nearest(space.samples, max(near, many), weights=space.weights)
    yield _spectral(f"near graph{space.suffix}", nearest.first(near), count)
    if many > near:
        yield _spectral(f"wide graph{space.suffix}", nearest, count)
    scores, whitened = space.components
    yield _spectral(f"whitened graph{space.suffix}", find_nearest(whitened, near), count)
    yield Embedding(f"components{space.suffix}", scores[:, :count])


def _spectral(name: str, nearest: Nearest, count: int) -> Embedding:
    n, width = nearest.columns.shape
    rows = torch.arange(n, device=nearest.columns.device).repeat_interleave(width)
    indices = torch.stack([rows, nearest.columns.flatten()])
    graph = Graph.from_entries(indices, nearest.link_weights().flatten() + MIN_LINK, n)
    values, vectors = laplacian_eigenvectors(graph, min(count + 1, n), normalised=True)
    return Embedding(name, vectors[:, :count], max(int((values < ZERO).sum()), 1))

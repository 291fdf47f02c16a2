"""Candidate embeddings of the fused views: three neighbour graphs and principal components."""

from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor

from torch_mvc.methods.auto.space import Space, near_count
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.neighbours import Nearest, NeighbourIndex, adaptive_links
from torch_mvc.ops.spectral import laplacian_eigenvectors

MAX_WIDE = 128
MAX_SMALL_SAMPLES = 20_000
MIN_LINK = 1e-6  # gives a degree to a sample that has no neighbours
ZERO = 1e-5  # each eigenvalue below this is one component of a graph


class Embedding(NamedTuple):
    name: str
    vectors: Tensor  # (n, at most the count asked for), the most important first
    space: Space | None = None  # none for the papers' methods, which scale the views themselves
    n_pieces: int = 0  # the components of its graph, or 0 if it does not come from a graph


def is_small(n_samples: int) -> bool:
    """Whether the costly candidates run. The device has no say, so that all devices agree."""
    return n_samples <= MAX_SMALL_SAMPLES


def embeddings(space: Space, n_clusters: int, count: int) -> Iterator[Embedding]:
    """The candidates of one space.

    A near graph follows thin shapes, a wide one averages out noise, and a whitened one ignores how
    strong the leading directions are.

    n_clusters: sets the size of the neighbourhoods. count: the columns of each embedding.
    """
    n = len(space.samples)
    near = near_count(n, n_clusters)
    wide = min(n // max(n_clusters, 3), MAX_WIDE) if is_small(n) else 0
    scores, whitened = space.components
    # Adaptive links need one neighbour more than they keep.
    nearest = NeighbourIndex(space.samples, space.weights).query(max(near, wide) + 1)
    yield _spectral("near graph", space, nearest.first(near + 1), count)
    if wide > near:
        yield _spectral("wide graph", space, nearest, count)
    yield _spectral("whitened graph", space, NeighbourIndex(whitened).query(near + 1), count)
    yield Embedding(f"components{space.suffix}", scores[:, :count], space)


def _spectral(name: str, space: Space, nearest: Nearest, count: int) -> Embedding:
    links = adaptive_links(nearest)
    graph = Graph.from_sparse(links._replace(weights=links.weights + MIN_LINK).matrix())
    n_vectors = min(count + 1, graph.n_samples)
    values, vectors = laplacian_eigenvectors(graph, n_vectors, normalised=True)
    n_pieces = max(int((values < ZERO).sum()), 1)
    return Embedding(name + space.suffix, vectors[:, :count], space, n_pieces)

"""Normalised-cut spectral clustering (Shi and Malik 2000; Ng, Jordan and Weiss 2002).

    min  tr(Fᵀ(I − D^(−1/2) W D^(−1/2))F)    s.t.  FᵀF = I

W is the mean of the nearest-neighbour graph and its transpose, and D holds its degrees.
"""

from dataclasses import field
from typing import Any

import torch
from torch import Tensor

from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.baselines.one_matrix import OneMatrix, chosen_views, fit_one_matrix
from torch_mvc.errors import check_integer
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.graph import BYTES_PER_LINK, Graph
from torch_mvc.ops.neighbours import NeighbourIndex, equal_links
from torch_mvc.ops.neighbours.reduction import (
    ROWS_PER_COMPONENT,
    SEARCH_COMPONENTS,
    suit_components,
)
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.spectral import laplacian_eigenvectors


@estimator
class Spectral(NearestLinks):
    """Spectral clustering of the neighbour graph of one view or of the concatenated views.

    Parameters
    ----------
    view : the index of one view, or "concatenated".
    n_components : principal components to find the neighbours in, or None. "auto" takes 128
        where the search is approximate and there are over 256 dense features, and else None.
    n_neighbors : the other samples that each is linked to.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    search : "exact" or "approximate" nearest neighbours. "auto" is exact where that is cheap.
    n_init : restarts of the final k-means.
    max_iter : most steps of that k-means.

    Attributes
    ----------
    affinity_, embedding_ : the neighbour graph, with rows that sum to 1, and F.
    objective_ : the sum of the k lowest eigenvalues, as its only entry.
    """

    view: int | str = "concatenated"
    n_components: int | str | None = "auto"
    n_neighbors: int = 10

    _scaler: OneMatrix = field(init=False)  # type: ignore[assignment]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_neighbors", self.n_neighbors)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n = len(samples)
        is_given = self.n_components not in ("auto", None)
        dense = 3 * n * sum(self.n_features_) * itemsize if is_given else 0
        rest = 2 * samples.n_bytes(itemsize) + self._read_out_memory(n, itemsize)
        return n * self.n_neighbors * BYTES_PER_LINK + dense + rest, "Use fewer features"

    def _components(self, samples: Samples) -> tuple[Any, int | None]:
        """How many there are, and on how many rows they are fitted. None is all, of either."""
        if self.n_components != "auto":
            return self.n_components, None
        rank = max(SEARCH_COMPONENTS, 2 * self.n_clusters)
        if not suit_components(samples, rank):
            return None, None
        self.notes_.append(
            f"Neighbours are found in {rank} components. n_components=None uses all features."
        )
        return rank, ROWS_PER_COMPONENT * rank

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        rank, n_rows = self._components(chosen_views(samples, self.view))
        self._scaler, self._fitted = fit_one_matrix(
            samples, self.view, rank, self.scaling, dtype, n_rows
        )
        nearest = NeighbourIndex(self._fitted).query(min(self.n_neighbors, len(samples) - 1))
        graph = Graph.from_sparse(equal_links(nearest).matrix())
        spectrum, embedding = laplacian_eigenvectors(graph, self.n_clusters, normalised=True)
        self.objective_ = [float(spectrum.sum())]
        embedding = self._join_components(graph, spectrum, embedding, self._fitted, generator)
        return self._read_out(graph, embedding, generator, self.max_iter)

"""Normalised-cut spectral clustering (Shi and Malik 2000; Ng, Jordan and Weiss 2002).

    min  tr(Fᵀ(I − D^(−1/2) W D^(−1/2))F)    s.t.  FᵀF = I

W is the mean of the nearest-neighbour graph and its transpose, and D holds its degrees.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.base import NearestLinks, OneMatrix
from torch_mvc.errors import check_integer
from torch_mvc.inputs import RandomState
from torch_mvc.ops.candidates import Neighbours
from torch_mvc.ops.graph import BYTES_PER_LINK
from torch_mvc.ops.neighbours import nearest_neighbours
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.spectral import laplacian_eigenvectors


class Spectral(NearestLinks, OneMatrix):
    """Spectral clustering of the neighbour graph of one view or of the concatenated views.

    Parameters
    ----------
    view : the index of one view, or "concatenated".
    n_components : principal components to find the neighbours in, or None.
    n_neighbors : the other samples that each is linked to.
    n_init : restarts of the final k-means.
    max_iter : most steps of that k-means.

    Attributes
    ----------
    affinity_, embedding_ : the neighbour graph, with rows that sum to 1, and F.
    objective_ : the sum of the k lowest eigenvalues, as its only entry.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        view: int | str = "concatenated",
        n_components: int | None = None,
        n_neighbors: int = 10,
        n_init: int = 20,
        max_iter: int = 300,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "float32",
        random_state: RandomState = None,
        verbose: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.view = view
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_init = n_init
        self.max_iter = max_iter
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("n_neighbors", "n_init"):
            check_integer(name, getattr(self, name))

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n = len(samples)
        dense = 3 * n * sum(self.n_features_) * itemsize if self.n_components else 0
        rest = 2 * samples.n_bytes(itemsize) + self._read_out_memory(n, itemsize)
        return n * self.n_neighbors * BYTES_PER_LINK + dense + rest, "Use fewer features"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        samples = self._fit_scaling(samples, dtype)
        count = min(self.n_neighbors, len(samples) - 1)
        columns = nearest_neighbours(samples, count)
        candidates = Neighbours(torch.arange(len(samples), device=columns.device), columns)
        graph = candidates.graph(torch.full_like(columns, 1 / count, dtype=dtype))
        spectrum, embedding = laplacian_eigenvectors(graph, self.n_clusters, normalised=True)
        self.objective_ = [float(spectrum.sum())]
        embedding = self._join_components(graph, spectrum, embedding, samples, generator)
        return self._read_out(graph, embedding, generator, self.max_iter)

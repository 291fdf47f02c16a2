"""What the methods that learn a graph share: scaling before, and spectral read-out after."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch.nn.functional import one_hot

from torch_mvc.inputs import Views, as_dtype
from torch_mvc.methods.base import MultiViewClusterer, like_views
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.graph import Graph, components
from torch_mvc.ops.kmeans import kmeans, nearest_centres
from torch_mvc.ops.linalg import solver_tolerance
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import unit_rows
from torch_mvc.ops.sparse import CompressedRows

MIN_KEPT = 0.1


class GraphClusterer(MultiViewClusterer):
    n_init: int

    affinity_: Tensor
    embedding_: Tensor

    def transform(self, views: Views, *, present: Any = None) -> np.ndarray | Tensor:
        """Place new samples in the space of `embedding_`: one row each."""
        with self._new_samples(views, present) as samples:
            return like_views(self._embed(samples), views)

    def fit_transform(
        self, views: Views, y: object = None, *, present: Any = None
    ) -> np.ndarray | Tensor:
        """Fit, and return `embedding_`."""
        return like_views(self.fit(views, present=present).embedding_, views)

    @abstractmethod
    def _links(self, samples: Samples) -> CompressedRows:
        """The rows that new samples would have in Z, over the fitted samples."""

    def _embed(self, samples: Samples) -> Tensor:
        """Nyström's extension: F averaged over a sample's links, scaled back to its own spread."""
        return self._links(samples) @ self.embedding_ * self._stretch

    def _predict(self, samples: Samples) -> Tensor:
        points = unit_rows(self._embed(samples), self.embedding_.dtype)
        return nearest_centres(points, self._centres[None])[1][0]

    def _read_out_memory(self, n_samples: int, itemsize: int) -> int:
        """Bytes for the eigensolver's blocks and the restarts of k-means."""
        return n_samples * itemsize * (12 * self.n_clusters + 20 * self.n_init)

    def _check_gap(self, gaps: Tensor, dtype: torch.dtype, advice: str) -> None:
        self.duality_gap_ = float(gaps.max())
        if not self.duality_gap_ <= 100 * solver_tolerance(dtype):
            message = (
                f"The simplex QPs ended at a duality gap of {self.duality_gap_:.1e}; {advice}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _join_components(
        self,
        graph: Graph,
        spectrum: Tensor,
        embedding: Tensor,
        samples: Samples,
        generator: torch.Generator,
    ) -> Tensor:
        """With more than k components, any grouping of them is a best F. Join the nearest."""
        k = self.n_clusters
        if spectrum[-1] > 10 * solver_tolerance(spectrum.dtype):
            return embedding
        count, component = components(graph.affinity)
        if count <= k:
            return embedding
        self.notes_.append(f"The graph has {count} components. The nearest were joined.")
        points = Grams(samples.views).principal_components(2 * k + 10)
        ordered, rows = component.sort(stable=True)
        shares = 1 / component.bincount()[ordered].to(points)
        means = (CompressedRows(ordered, rows, shares, count) @ points)[component]
        members = one_hot(kmeans(means, k, self.n_init, generator).labels, k).to(embedding)
        return members / members.sum(0).clamp_min(1).sqrt()

    def _read_out(
        self,
        graph: Graph,
        embedding: Tensor,
        generator: torch.Generator,
        n_steps: int | None = None,
    ) -> Tensor:
        """k-means on the unit-length rows of F."""
        # How much of each column of F an average over a sample's links to others keeps.
        kept = (embedding * graph.neighbour_means(embedding)).sum(0)
        dtype = as_dtype(self.dtype)
        self._stretch = 1 / kept.clamp(MIN_KEPT, 1).to(dtype)
        self.affinity_, self.embedding_ = graph.matrix().to(dtype), embedding.to(dtype)
        points = unit_rows(embedding, dtype)
        labels, self._centres, done = kmeans(
            points, self.n_clusters, self.n_init, generator, n_steps
        )
        if n_steps:
            self.converged_ = done
        return labels

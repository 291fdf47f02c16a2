"""What the methods that learn a graph share: labels from its embedding, and new samples in it."""

from abc import abstractmethod
from dataclasses import field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from torch_mvc.errors import check_integer
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.base.copies import Thinning
from torch_mvc.methods.base.inputs import Views, as_dtype, like_views
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.graph import Graph, components
from torch_mvc.ops.kmeans import kmeans, nearest_centres
from torch_mvc.ops.linalg import solver_tolerance
from torch_mvc.ops.notices import warn
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import unit_rows
from torch_mvc.ops.sparse import for_products, group_means

MIN_KEPT = 0.1  # bounds the factor by which a new sample's embedding is stretched


@estimator
class GraphClusterer(MultiViewClusterer):
    n_init: int = 20
    search: str = "auto"

    affinity_: Tensor = field(init=False)
    embedding_: Tensor = field(init=False)
    _centres: Tensor = field(init=False)  # of k-means on the unit rows of F
    _stretch: Tensor = field(init=False)  # for each column of F, what undoes averaging over links

    def transform(self, views: Views, *, present: Any = None) -> np.ndarray | Tensor:
        """Place new samples in the space of `embedding_`: one row each."""
        return self._apply(type(self)._embed, views, present)

    def fit_transform(
        self, views: Views, y: object = None, *, present: Any = None
    ) -> np.ndarray | Tensor:
        """Fit, and return `embedding_`."""
        return like_views(self.fit(views, present=present).embedding_, views)

    @abstractmethod
    def _links(self, samples: Samples) -> Tensor:
        """The rows that new samples would have in Z, as a COO matrix over the fitted samples."""

    def _embed(self, samples: Samples) -> Tensor:
        """Nyström's extension: F averaged over a sample's links, scaled back to its own spread."""
        return for_products(self._links(samples)) @ self.embedding_ * self._stretch

    def _predict(self, samples: Samples) -> Tensor:
        points = unit_rows(self._embed(samples), self.embedding_.dtype)
        return nearest_centres(points, self._centres[None])[1][0]

    def _check_parameters(self) -> None:
        check_integer("n_init", self.n_init)

    def _read_out_memory(self, n_samples: int, itemsize: int) -> int:
        """Bytes for the eigensolver's blocks and the restarts of k-means."""
        return n_samples * itemsize * (12 * self.n_clusters + 20 * self.n_init)

    def _check_gap(self, gaps: Tensor, dtype: torch.dtype, advice: str) -> None:
        self.duality_gap_ = float(gaps.max())
        if not self.duality_gap_ <= 100 * solver_tolerance(dtype):
            warn(f"The simplex QPs ended at a duality gap of {self.duality_gap_:.1e}; {advice}.")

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
        means = group_means(component, points, count)[component]
        members = one_hot(kmeans(means, k, self.n_init, generator).labels, k).to(embedding)
        return members / members.sum(0).clamp_min(1).sqrt()

    def _read_out(
        self,
        graph: Graph,
        embedding: Tensor,
        generator: torch.Generator,
        n_steps: int | None = None,
    ) -> Tensor:
        """Run k-means on the unit rows of F. With `n_steps`, it also decides `converged_`."""
        # Averaging over a sample's links shrinks each column of F by this factor.
        kept = (embedding * graph.neighbour_means(embedding)).sum(0)
        dtype = as_dtype(self.dtype)
        self._stretch = 1 / kept.clamp(MIN_KEPT, 1).to(dtype)
        self.affinity_, self.embedding_ = graph.matrix().to(dtype), embedding.to(dtype)
        points = unit_rows(embedding, dtype)
        result = kmeans(points, self.n_clusters, self.n_init, generator, n_steps)
        self._centres = result.centres
        if n_steps:
            self.converged_ = result.converged
        return result.labels

    def _restore_copies(self, thinning: Thinning, labels: Tensor) -> Tensor:
        """After the read-out, give each copy that was left out the results of its first."""
        count = len(thinning.source) - len(thinning.kept)
        self.notes_.append(f"{count} copies of repeated samples take their first copy's results.")
        self.affinity_ = thinning.expand(self.affinity_)
        self.embedding_ = self.embedding_[thinning.source]
        return labels[thinning.source]

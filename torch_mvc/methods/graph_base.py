"""What the methods that learn a graph share: scaling before, and spectral read-out after."""

import warnings

import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.linalg import solver_tolerance
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths, unit_rows, unit_samples


class GraphClusterer(MultiViewClusterer):
    n_init: int

    affinity_: Tensor
    embedding_: Tensor

    def _fit_scaling(self, samples: Samples, dtype: torch.dtype) -> Samples:
        """Scale every sample to unit length in each view."""
        scaled = [unit_samples(*view, dtype) for view in samples.each_view()]
        views, self._offsets = [view for view, _ in scaled], [offset for _, offset in scaled]
        if not any(squared_lengths(view).any() for view in views):
            raise InputError("Every view is all zeros, so there is nothing to cluster.")
        return Samples(views, samples.present)

    def _check_gap(self, gaps: Tensor, dtype: torch.dtype, advice: str) -> None:
        self.duality_gap_ = float(gaps.max())
        if not self.duality_gap_ <= 100 * solver_tolerance(dtype):
            message = (
                f"The simplex QPs ended at a duality gap of {self.duality_gap_:.1e}; {advice}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _read_out(self, embedding: Tensor, generator: torch.Generator) -> Tensor:
        """k-means on the unit-length rows of F."""
        self.embedding_ = embedding
        points = unit_rows(embedding, embedding.dtype)
        labels, self._centres = kmeans(points, self.n_clusters, self.n_init, generator)
        return labels

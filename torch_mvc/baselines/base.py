"""What several baselines share."""

import torch

from torch_mvc.errors import check_integer
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.graph_base import GraphClusterer
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.neighbours import nearest_neighbours
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import CompressedRows, in_layout_of

PREDICTION_NEIGHBOURS = 10


class OneMatrix(MultiViewClusterer):
    """A single-view method: on one view or on all side by side, and after PCA if asked."""

    view: int | str
    n_components: int | None

    def _check_parameters(self) -> None:
        if self.n_components is not None:
            check_integer("n_components", self.n_components)

    def _fit_scaling(self, samples: Samples, dtype: torch.dtype) -> Samples:
        joined = _joined(super()._fit_scaling(self._chosen(samples), dtype))
        self._mean = self._axes = None
        if self.n_components is not None:
            points = joined.views[0].to_dense()
            self._mean = points.mean(0)
            centred = points - self._mean
            scores = Grams([centred]).principal_components(self.n_components)
            self._axes = centred.T @ scores / scores.square().sum(0)
        return self._projected(joined)

    def _scale(self, samples: Samples, dtype: torch.dtype) -> Samples:
        return self._projected(_joined(super()._scale(self._chosen(samples), dtype)))

    def _chosen(self, samples: Samples) -> Samples:
        """Views are scaled one by one before they are joined, so that each counts alike."""
        return samples if self.view == "concatenated" else samples.select(self.view)

    def _projected(self, samples: Samples) -> Samples:
        if self._axes is None or self._mean is None:
            return samples
        return Samples([(samples.views[0].to_dense() - self._mean) @ self._axes], samples.present)


class NearestLinks(GraphClusterer):
    """A graph method that places a new sample at the mean of its nearest fitted ones."""

    def _fit_scaling(self, samples: Samples, dtype: torch.dtype) -> Samples:
        samples = super()._fit_scaling(samples, dtype)
        self._views, self._present = samples.views, samples.present
        return samples

    def _links(self, samples: Samples) -> CompressedRows:
        fitted = Samples(self._views, self._present)
        samples = self._scale(samples, self.embedding_.dtype).map(in_layout_of, self._views)
        count = min(PREDICTION_NEIGHBOURS, len(fitted))
        columns = nearest_neighbours(fitted, count, samples)
        return CompressedRows.from_slots(
            columns, self.embedding_.new_full(columns.shape, 1 / count)
        )


def _joined(samples: Samples) -> Samples:
    return samples.select("concatenated")

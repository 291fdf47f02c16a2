"""k-means on one view or on the concatenated views:  min Σ_i ‖x_i − c_label(i)‖²."""

from dataclasses import field
from typing import Any, ClassVar

import torch
from torch import Tensor

from torch_mvc.baselines.graph_free import GraphFree
from torch_mvc.baselines.one_matrix import OneMatrix, chosen_views, fit_one_matrix
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.kmeans import kmeans, nearest_centres
from torch_mvc.ops.samples import Samples


@estimator
class KMeans(GraphFree):
    """k-means from k-means++ starts.

    Parameters
    ----------
    view : the index of one view, or "concatenated".
    n_components : principal components to cluster instead, or None.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    n_init : restarts. The one with the lowest objective is kept.
    max_iter : most steps of Lloyd's algorithm.

    Attributes
    ----------
    centres_ : (k, features), in no particular order.
    objective_ : the final sum of squares, as its only entry.
    """

    _old_defaults: ClassVar[dict[str, Any]] = {"scaling": "unit"}

    view: int | str = "concatenated"
    n_components: int | None = None

    _scaler: OneMatrix = field(init=False)  # type: ignore[assignment]

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        width = sum(view.shape[1] for view in chosen_views(samples, self.view).views)
        return 5 * len(samples) * width * itemsize, "Use fewer features"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, samples = fit_one_matrix(
            samples, self.view, self.n_components, self.scaling, dtype
        )
        points = samples.views[0].to_dense()
        result = kmeans(points, self.n_clusters, self.n_init, generator, self.max_iter)
        self.centres_, self.converged_ = result.centres, result.converged
        self.objective_ = [float((points - result.centres[result.labels]).square_().sum())]
        return result.labels

    def _predict(self, samples: Samples) -> Tensor:
        points = self._scaler(samples).views[0].to_dense()
        return nearest_centres(points, self.centres_[None])[1][0]

"""k-means on one view or on the concatenated views:  min Σ_i ‖x_i − c_label(i)‖²."""

import torch
from torch import Tensor

from torch_mvc.baselines.base import OneMatrix
from torch_mvc.errors import check_integer
from torch_mvc.inputs import RandomState
from torch_mvc.ops.kmeans import kmeans, nearest_centres
from torch_mvc.ops.samples import Samples


class KMeans(OneMatrix):
    """k-means from k-means++ starts, on unit-length samples.

    Parameters
    ----------
    view : the index of one view, or "concatenated".
    n_components : principal components to cluster instead, or None.
    n_init : restarts. The one with the lowest objective is kept.
    max_iter : most steps of Lloyd's algorithm.

    Attributes
    ----------
    centres_ : (k, features), in no particular order.
    objective_ : the final sum of squares, as its only entry.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        view: int | str = "concatenated",
        n_components: int | None = None,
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
        self.n_init = n_init
        self.max_iter = max_iter
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_init", self.n_init)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        width = sum(view.shape[1] for view in self._chosen(samples).views)
        return 5 * len(samples) * width * itemsize, "Use fewer features"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        points = self._fit_scaling(samples, dtype).views[0].to_dense()
        result = kmeans(points, self.n_clusters, self.n_init, generator, self.max_iter)
        self.centres_, self.converged_ = result.centres, result.converged
        self.objective_ = [float((points - result.centres[result.labels]).square_().sum())]
        return result.labels

    def _predict(self, samples: Samples) -> Tensor:
        points = self._scale(samples, self.centres_.dtype).views[0].to_dense()
        return nearest_centres(points, self.centres_[None])[1][0]

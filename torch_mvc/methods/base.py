"""The contract that every estimator keeps."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from torch_mvc.errors import InputError, check_integer
from torch_mvc.inputs import RandomState, Views, as_device, as_dtype, as_generator, as_tensors
from torch_mvc.ops.samples import Samples
from torch_mvc.progress import progress


class MultiViewClusterer(ClusterMixin, BaseEstimator, ABC):
    """Checks the input, runs `_fit` and hands back the labels in the caller's array type."""

    n_clusters: int
    max_iter: int
    device: str | torch.device
    dtype: str | torch.dtype
    random_state: RandomState
    verbose: bool

    labels_: np.ndarray | Tensor
    objective_: list[float]
    n_iter_: int
    converged_: bool

    def fit(self, views: Views, y: object = None) -> Self:
        """Cluster the samples that `views` describe.

        views: one (n_samples, n_features) array per view: NumPy, torch, SciPy sparse or pandas.
        y: ignored, and there for scikit-learn's pipelines.
        """
        check_integer("n_clusters", self.n_clusters)
        check_integer("max_iter", self.max_iter)
        self._check_parameters()
        device, dtype = as_device(self.device), as_dtype(self.dtype)
        generator = as_generator(self.random_state)

        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            tensors = as_tensors(views, device)
            if self.n_clusters > len(tensors[0]):
                raise InputError(
                    f"n_clusters={self.n_clusters} is more than the {len(tensors[0])} samples."
                )
            present = torch.ones(len(tensors[0]), len(tensors), dtype=torch.bool, device=device)
            labels = self._fit(Samples(tensors, present), dtype, generator)
            labels = _in_order_of_appearance(labels, self.n_clusters)

        given_tensors = all(isinstance(view, Tensor) for view in views)
        self.labels_ = labels.to(views[0].device) if given_tensors else labels.cpu().numpy()
        self.n_iter_ = len(self.objective_)
        if not self.converged_:
            warnings.warn(
                f"{type(self).__name__} stopped at max_iter={self.max_iter} before it converged.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise InputError for a bad value of one of the method's own parameters."""

    @abstractmethod
    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        """Set `objective_`, `converged_` and the learned matrices, and return the labels."""

    def _iterations(self) -> Iterator[int]:
        return progress(range(self.max_iter), type(self).__name__, self.verbose)


def _in_order_of_appearance(labels: Tensor, n_clusters: int) -> Tensor:
    """Renumber the clusters, so that equal partitions have equal labels."""
    rows = torch.arange(len(labels), device=labels.device)
    first_row = labels.new_full((n_clusters,), len(labels)).scatter_reduce(0, labels, rows, "amin")
    return first_row.argsort().argsort()[labels]

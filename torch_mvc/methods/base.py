"""The contract that every estimator keeps."""

import copy
import os
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from torch import Tensor

from torch_mvc.devices import choose_device
from torch_mvc.errors import InputError, check_integer
from torch_mvc.inputs import (
    RandomState,
    Views,
    as_dtype,
    as_generator,
    as_samples,
    feature_names,
)
from torch_mvc.memory import memory_budget
from torch_mvc.ops.notices import collecting_notes
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths, unit_about, unit_samples
from torch_mvc.progress import progress
from torch_mvc.storage import write_state
from torch_mvc.torch_settings import plain_torch


class MultiViewClusterer(ClusterMixin, BaseEstimator, ABC):
    """Checks the input, runs `_fit` or `_predict` and answers in the caller's array type.

    Every attribute is saved under its name, so renaming one changes the format in `storage`.
    """

    _takes_missing_views: ClassVar[bool] = False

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
    n_features_: list[int]
    feature_names_: list[list[str] | None]
    n_missing_: list[int]
    notes_: list[str]  # what the user should know about this fit
    _numbers: Tensor

    def fit(self, views: Views, y: object = None, *, present: Any = None) -> Self:
        """Cluster the samples that `views` describe.

        views: one (n_samples, n_features) array per view: NumPy, torch, SciPy sparse or pandas.
            A row of NaN means that the sample lacks the view.
        y: ignored, and there for scikit-learn's pipelines.
        present: (n_samples, n_views), false where a sample lacks a view, whatever its row holds.
        """
        self._check_n_clusters()
        check_integer("max_iter", self.max_iter)
        self._check_parameters()
        device, device_notes = choose_device(self.device)
        dtype = as_dtype(self.dtype)
        generator = as_generator(self.random_state)

        # The work is done on a copy, so that a fit that fails leaves the last one whole.
        model = copy.copy(self)
        with _working_on(device):
            samples = as_samples(views, device, present)
            self._refuse_gaps(samples)
            model._record_input(samples, feature_names(views))
            model.notes_ += device_notes
            n_bytes, advice = model._memory(samples, dtype.itemsize)
            job = f"{type(self).__name__} on {len(samples):,} samples"
            advice += ", or fit a subset and predict the rest."
            with (
                memory_budget(n_bytes, dtype.itemsize, device, job, advice),
                collecting_notes(model.notes_),
            ):
                labels = model._fit(samples, dtype, generator)
            model._numbers = _order_of_appearance(labels, model._count_clusters())
        model.labels_ = like_views(model._numbers[labels], views)
        model.n_iter_ = len(model.objective_)
        if self.verbose and model.notes_ != getattr(self, "notes_", None):
            for note in model.notes_:
                print(f"{type(self).__name__}: {note}", file=sys.stderr)
        self.__dict__.update(model.__dict__)
        if not self.converged_:
            warnings.warn(
                f"{type(self).__name__} stopped at max_iter={self.max_iter} before it converged.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    @property
    def n_clusters_(self) -> int:
        """The number of clusters in the fit."""
        self._check_fitted()
        return len(self._numbers)

    def predict(self, views: Views, *, present: Any = None) -> np.ndarray | Tensor:
        """The cluster of each new sample. The model stays as it is.

        views, present: as for `fit`. A view that all the new samples lack may be None.
        """
        with self._new_samples(views, present) as samples:
            return like_views(self._numbers[self._predict(samples)], views)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `torch_mvc.load` opens on any device."""
        self._check_fitted()
        write_state(Path(path), type(self).__name__, self.__dict__)

    @abstractmethod
    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        """Set `objective_`, `converged_` and the learned matrices, and return the labels."""

    def _predict(self, samples: Samples) -> Tensor:
        """Label new samples, with the cluster numbers that `_fit` returned."""
        raise InputError(f"{type(self).__name__} cannot label new samples.")

    def _check_n_clusters(self) -> int:
        """Raise InputError for a bad `n_clusters`, and return how many samples it takes."""
        if str(self.n_clusters) == "auto":
            raise InputError("Only AutoMVC (method=auto) takes n_clusters='auto'. Give a number.")
        check_integer("n_clusters", self.n_clusters)
        return self.n_clusters

    def _count_clusters(self) -> int:
        """How many clusters `_fit` made."""
        return self.n_clusters

    def _check_parameters(self) -> None:
        """Raise InputError for a bad value of one of the method's own parameters."""

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        """About how many bytes a fit takes beyond its input, and how a user can lower that."""
        return samples.n_bytes(itemsize), "Use fewer features"

    def _fit_scaling(self, samples: Samples, dtype: torch.dtype) -> Samples:
        """Scale every sample to unit length in each view."""
        scaled = [unit_samples(*view, dtype) for view in samples.each_view()]
        views, self._offsets = [view for view, _ in scaled], [offset for _, offset in scaled]
        if not any(squared_lengths(view).any() for view in views):
            raise InputError("Every view is all zeros, so there is nothing to cluster.")
        return Samples(views, samples.present)

    def _scale(self, samples: Samples, dtype: torch.dtype) -> Samples:
        """Scale new samples as the fitted ones were."""
        pairs = zip(self._offsets, samples.each_view(), strict=True)
        return Samples(
            [unit_about(offset, *view, dtype) for offset, view in pairs], samples.present
        )

    def _iterations(self) -> Iterator[int]:
        return progress(range(self.max_iter), type(self).__name__, self.verbose)

    def _record_input(self, samples: Samples, names: list[list[str] | None]) -> None:
        n_samples = len(samples)
        if (most := self._check_n_clusters()) > n_samples:
            raise InputError(f"n_clusters={most} is more than the {n_samples} samples.")
        self.n_features_, self.feature_names_ = [view.shape[1] for view in samples.views], names
        self.n_missing_, self.notes_ = (~samples.present).sum(0).tolist(), []
        if n_samples in self.n_missing_:
            raise InputError(
                f"View {self.n_missing_.index(n_samples)} is missing for every sample."
            )
        if any(self.n_missing_):
            self.notes_.append(
                f"{int((~samples.present.all(1)).sum())} of {n_samples} samples lack a view "
                f"(by view: {', '.join(map(str, self.n_missing_))}). Those terms are left out."
            )

    def _refuse_gaps(self, samples: Samples) -> None:
        if not self._takes_missing_views and not samples.is_complete:
            row, view = (~samples.present).nonzero()[0].tolist()
            raise InputError(
                f"{type(self).__name__} needs every view of every sample, "
                f"but row {row} (counted from 0) lacks view {view}."
            )

    def _check_fitted(self) -> None:
        if not hasattr(self, "_numbers"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    @contextmanager
    def _new_samples(self, views: Views, present: Any) -> Iterator[Samples]:
        self._check_fitted()
        device = self._numbers.device
        with _working_on(device):
            samples = as_samples(views, device, present, self.n_features_)
            for v, pair in enumerate(zip(feature_names(views), self.feature_names_, strict=True)):
                for name, fitted in zip(*(names or [] for names in pair), strict=False):
                    if name != fitted:
                        raise InputError(
                            f"View {v} has the column {name!r} where the fit had {fitted!r}."
                        )
            self._refuse_gaps(samples)
            job, advice = f"Labelling {len(samples):,} samples", "Pass fewer at a time."
            with memory_budget(samples.n_bytes(4), 8, device, job, advice):
                yield samples


def like_views(result: Tensor, views: Views) -> np.ndarray | Tensor:
    """A NumPy array, or a tensor on the views' device if they all are tensors."""
    given = [view for view in views if view is not None]
    if all(isinstance(view, Tensor) for view in given):
        return result.to(given[0].device)
    return result.cpu().numpy()


@contextmanager
def _working_on(device: torch.device) -> Iterator[None]:
    try:
        with plain_torch(device):
            yield
    except torch.OutOfMemoryError as error:  # the input itself is too large, or the GPU is shared
        raise InputError(
            f"{device} ran out of memory. Use fewer samples, or device=cpu."
        ) from error


def _order_of_appearance(labels: Tensor, n_clusters: int) -> Tensor:
    """A new number for each cluster, such that equal partitions have equal labels."""
    rows = torch.arange(len(labels), device=labels.device)
    first_row = labels.new_full((n_clusters,), len(labels)).scatter_reduce(0, labels, rows, "amin")
    return first_row.argsort(stable=True).argsort()

"""The contract that every estimator keeps."""

import copy
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field
from inspect import isroutine
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError
from torch import Tensor

from torch_mvc.errors import InputError, check_choice, check_integer
from torch_mvc.methods.base import frames, gaps, inputs
from torch_mvc.methods.base.devices import choose_device
from torch_mvc.methods.base.inputs import RandomState, Views
from torch_mvc.methods.base.memory import memory_budget
from torch_mvc.methods.base.model_file import write_model
from torch_mvc.methods.base.state import estimator, parameters_of, restore
from torch_mvc.methods.base.torch_settings import plain_torch
from torch_mvc.ops.neighbours.index import SEARCHES, searching
from torch_mvc.ops.notices import collecting_notes, note, warn
from torch_mvc.ops.samples import Samples
from torch_mvc.output.progress import progress


@estimator
class MultiViewClusterer(ClusterMixin, BaseEstimator, ABC):
    """Checks the input, runs `_fit` or `_predict` and answers in the caller's array type.

    The fields are the parameters, and those with `init=False` the state that a model file holds.
    """

    _takes_missing_views: ClassVar[bool] = False
    # For a parameter whose default changed the method: the value for models saved without it.
    _old_defaults: ClassVar[dict[str, Any]] = {}

    n_clusters: int = field(default=8, kw_only=False)
    max_iter: int = 300
    device: str | torch.device = "auto"
    dtype: str | torch.dtype = "float32"
    random_state: RandomState = None
    verbose: bool = True

    objective_: list[float] = field(init=False)
    converged_: bool = field(init=False)
    notes_: list[str] = field(init=False)  # what the user should know about this fit
    search_recall_: float = field(init=False)  # of its least complete search for neighbours
    view_names_: list[str] | None = field(init=False)  # if the views were a dict
    sample_ids_: np.ndarray | None = field(init=False)  # if they were tables with an index
    _categories: list[frames.Categories] = field(init=False)
    _fillers: list[gaps.Filler] = field(init=False)
    _numbers: Tensor = field(init=False)  # the user's number for each cluster of `_fit`
    _fit_parameters: dict[str, Any] = field(init=False)

    def fit(self, views: Views, y: object = None, *, present: Any = None) -> Self:
        """Cluster the samples that `views` describe.

        views: a list or dict of one (n_samples, n_features) array per view: NumPy, torch, SciPy
            sparse or pandas. Tables are aligned by their index. A row of NaN means that the sample
            lacks the view, and any other NaN is filled in.
        y: ignored, and there for scikit-learn's pipelines.
        present: (n_samples, n_views), false where a sample lacks a view, whatever its row holds.
        """
        self._check_n_clusters()
        check_integer("max_iter", self.max_iter)
        check_choice("search", self._search, *SEARCHES)
        self._check_parameters()
        dtype, generator = inputs.as_dtype(self.dtype), inputs.as_generator(self.random_state)

        # The work is done on a copy, so that a fit that fails leaves the last one whole.
        model = copy.copy(self)
        device, model.notes_ = choose_device(self.device)
        with _working_on(device), collecting_notes(model.notes_):
            samples = model._take_input(views, present, device)
            n_bytes, advice = model._memory(samples, dtype.itemsize)
            job = f"{type(self).__name__} on {len(samples):,} samples"
            advice += ", or fit a subset and predict the rest."
            budget = memory_budget(n_bytes, dtype.itemsize, device, job, advice)
            with budget, searching(self._search) as search:
                labels = model._fit(samples, dtype, generator)
            model._report_recall(search.recalls)
            model._numbers = order_of_appearance(labels, model._count_clusters())
        model.labels_ = inputs.like_views(model._numbers[labels], views)
        model.n_iter_ = len(model.objective_)
        # A function, such as a subclass's callback, would keep the model from being saved.
        model._fit_parameters = {k: v for k, v in parameters_of(model).items() if not isroutine(v)}
        if model.notes_ != getattr(self, "notes_", None):
            self._print(model.notes_)
        self.__dict__.update(model.__dict__)
        if not self.converged_:
            warn(f"{type(self).__name__} stopped at max_iter={self.max_iter} before it converged.")
        return self

    @property
    def n_clusters_(self) -> int:
        """The number of clusters in `labels_`. It is below `n_clusters` if some stayed empty."""
        self._check_fitted()
        return int(self.labels_.max()) + 1

    def predict(self, views: Views, *, present: Any = None) -> np.ndarray | Tensor:
        """The cluster of each new sample. The model stays as it is.

        views, present: as for `fit`. A view that all the new samples lack may be None.
        """
        return self._apply(lambda model, new: model._numbers[model._predict(new)], views, present)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `torch_mvc.load` opens on any device."""
        self._check_fitted()
        write_model(Path(path), self)

    def __copy__(self) -> Self:
        """Every fit and prediction makes a copy, which needs none of a pickle's migration."""
        twin = type(self).__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        restore(self, attributes)

    @abstractmethod
    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        """Set `objective_`, `converged_` and the learned matrices, and return the labels."""

    def _predict(self, samples: Samples) -> Tensor:
        """Label new samples, with the cluster numbers that `_fit` returned."""
        raise InputError(f"{type(self).__name__} cannot label new samples.")

    def _check_n_clusters(self) -> int:
        """Raise InputError for a bad `n_clusters`, and return the fewest samples that it needs."""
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
        """About how many bytes a fit keeps beyond its input, and how a user can lower that."""
        return samples.n_bytes(itemsize), "Use fewer features"

    @property
    def _search(self) -> str:
        """Only the methods that compare samples have the parameter."""
        return getattr(self, "search", "auto")

    def _report_recall(self, recalls: list[float]) -> None:
        self.search_recall_ = min(recalls, default=1.0)
        if recalls:
            self.notes_.append(
                f"An approximate search found {self.search_recall_:.0%} of the nearest neighbours "
                "of the samples that were checked. search='exact' compares all pairs."
            )

    def _print(self, notes: list[str]) -> None:
        for text in notes if self.verbose else []:
            print(f"{type(self).__name__}: {text}", file=sys.stderr)

    def _iterations(self) -> Iterator[int]:
        return progress(range(self.max_iter), type(self).__name__, self.verbose)

    def _take_input(self, views: Views, present: Any, device: torch.device) -> Samples:
        """Check the input of a fit, and record what new samples must agree with."""
        matrices, schema, ids = frames.unpack(views)
        self.view_names_, self.feature_names_, self._categories = schema
        self.sample_ids_ = frames.as_array(ids)
        samples = inputs.as_samples(matrices, device, present, names=self.view_names_)
        self._refuse_missing_views(samples)
        n_samples = len(samples)
        if (needed := self._check_n_clusters()) > n_samples:
            raise InputError(f"n_clusters={needed} is more than the {n_samples} samples.")
        self.n_features_ = [view.shape[1] for view in samples.views]
        self.n_missing_ = missing = (~samples.present).sum(0).tolist()
        if n_samples in missing:
            name = self._view_name(missing.index(n_samples))
            raise InputError(f"View {name} is missing for every sample.")
        if any(missing):
            self.notes_.append(
                f"{int((~samples.present.all(1)).sum())} of {n_samples} samples lack a view "
                f"({self._by_view(missing)}). Those terms are left out."
            )
        self._fillers = [gaps.fit_filler(*view) for view in samples.each_view()]
        return self._fill_gaps(samples)

    def _fill_gaps(self, samples: Samples) -> Samples:
        if not any(counts := list(map(gaps.count_gaps, samples.views))):
            return samples
        if not self._fillers:
            raise InputError(
                "This model is from a release that could not fill in NaN. Fit it again."
            )
        note(f"Filled in {sum(counts):,} missing values ({self._by_view(counts)}).")
        return samples.map(gaps.fill, self._fillers)

    def _view_name(self, view: int) -> str:
        return self.view_names_[view] if self.view_names_ else str(view)

    def _by_view(self, counts: list[int]) -> str:
        names = [f"{name} " for name in self.view_names_ or []] or [""] * len(counts)
        return "by view: " + ", ".join(f"{n}{c}" for n, c in zip(names, counts, strict=True))

    def _refuse_missing_views(self, samples: Samples) -> None:
        if not self._takes_missing_views and not samples.is_complete:
            row, view = (~samples.present).nonzero()[0].tolist()
            raise InputError(
                f"{type(self).__name__} needs every view of every sample, "
                f"but row {row} (counted from 0) lacks view {self._view_name(view)}."
            )

    def _check_fitted(self) -> None:
        if not hasattr(self, "_numbers"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _apply(
        self, function: Callable[[Self, Samples], Tensor], views: Views, present: Any
    ) -> np.ndarray | Tensor:
        """Call `function` on new samples and on the model as it was fitted.

        Parameters that were set since then are for the next fit, and have no say here.
        """
        self._check_fitted()
        model, device = copy.copy(self), self._numbers.device
        model.__dict__.update(self._fit_parameters, device=device, verbose=self.verbose)
        notes: list[str] = []
        with _working_on(device), collecting_notes(notes):
            schema = frames.Schema(self.view_names_, self.feature_names_, self._categories)
            matrices, _, _ = frames.unpack(views, schema)
            samples = inputs.as_samples(
                matrices, device, present, self.n_features_, self.view_names_
            )
            self._refuse_missing_views(samples)
            samples = self._fill_gaps(samples)
            self._print(notes)
            itemsize = inputs.as_dtype(model.dtype).itemsize
            job, advice = f"Labelling {len(samples):,} samples", "Pass fewer at a time."
            budget = memory_budget(samples.n_bytes(itemsize), itemsize, device, job, advice)
            with budget, searching(model._search):
                return inputs.like_views(function(model, samples), views)


@contextmanager
def _working_on(device: torch.device) -> Iterator[None]:
    try:
        with plain_torch(device):
            yield
    except torch.OutOfMemoryError as error:  # the input itself is too large, or the GPU is shared
        message = f"{device} ran out of memory. Use fewer samples, or device=cpu."
        raise InputError(message) from error


def order_of_appearance(labels: Tensor, n_clusters: int) -> Tensor:
    """A new number for each cluster, such that equal partitions have equal labels."""
    rows = torch.arange(len(labels), device=labels.device)
    first_row = labels.new_full((n_clusters,), len(labels)).scatter_reduce(0, labels, rows, "amin")
    return first_row.argsort(stable=True).argsort()

"""One seed's fit: its data, and its results back in the input's order."""

import copy
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch

from torch_mvc.app.conditions import Conditions, as_dense, mean_filled, take
from torch_mvc.app.method import Outside, needs_complete_views
from torch_mvc.datasets import Dataset
from torch_mvc.methods.base.reordering import reordered
from torch_mvc.output.usage import Usage, measuring


class Trial(NamedTuple):
    views: dict[str, Any]
    order: np.ndarray  # the input's row for each of theirs
    is_filled: bool  # with column means, in place of missing views or values


class Fitted(NamedTuple):
    model: Any
    labels: np.ndarray  # in the input's order
    rows: np.ndarray | None  # the input's row of each of the model's samples, if they differ


def prepare(data: Dataset, conditions: Conditions, model: Any, seed: int) -> Trial:
    views = dict(zip(data.view_names, data.named_views(), strict=True))
    is_outside, is_filled = isinstance(model, Outside), False
    if conditions.are_harsh or is_outside:
        views, present = conditions.degrade(views, seed)
        fills = needs_complete_views(model) and (is_outside or conditions.missing_rate > 0)
        for (name, view), has in zip(views.items(), present.T, strict=True):
            if scipy.sparse.issparse(view) and not (fills or is_outside):
                views[name] = _sparse_without(view, has)
                continue
            views[name] = as_dense(view, has)
            if fills and np.isnan(views[name]).any():
                views[name], is_filled = mean_filled(views[name]), True
    order = conditions.order(data.n_samples, seed)
    if conditions.shuffle:
        views = {name: take(view, order) for name, view in views.items()}
    return Trial(views, order, is_filled)


def fit(model: Any, trial: Trial, seed: int, device: torch.device) -> tuple[Fitted, Usage]:
    """The model itself stays unfitted."""
    model, places = copy.copy(model).set_params(random_state=seed), trial.order.argsort()
    init: Any = getattr(model, "init", None)
    if has_labels := np.shape(init) == trial.order.shape:  # DWMVC's start
        model.init = np.asarray(init)[trial.order]
    with measuring(device) as usage:
        labels = np.asarray(model.fit_predict(trial.views))
    if has_labels:
        model.init = init
    if (np.diff(trial.order) > 0).all():
        return Fitted(model, labels, None), usage
    if type(model).__module__.startswith("torch_mvc.") and not isinstance(model, Outside):
        model = reordered(model, places)
        return Fitted(model, model.labels_, None), usage
    # Which of its attributes follow the samples is not known, so they stay as they were fitted.
    model.sample_ids_ = trial.order
    return Fitted(model, labels[places], trial.order), usage


def _sparse_without(view: Any, present: np.ndarray) -> Any:
    """One NaN, and nothing else, marks a missing row of a sparse view."""
    entries, lacking = view.tocoo(), np.flatnonzero(~present)
    kept = present[entries.row]
    values = np.r_[entries.data[kept], np.full(len(lacking), np.nan)]
    places = np.r_[entries.row[kept], lacking], np.r_[entries.col[kept], np.zeros_like(lacking)]
    return scipy.sparse.csr_array((values, places), view.shape)

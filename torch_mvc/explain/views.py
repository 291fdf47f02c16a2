"""Views with their names, and with their gaps left open."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from torch_mvc.datasets import Dataset
from torch_mvc.errors import InputError
from torch_mvc.methods.base import MultiViewClusterer, frames
from torch_mvc.methods.base.devices import choose_device
from torch_mvc.methods.base.inputs import as_mask, as_tensor

CPU = torch.device("cpu")


class View(NamedTuple):
    name: str | int
    matrix: Any  # a dense tensor wherever it was, or a SciPy CSR or CSC matrix; never written to
    features: np.ndarray  # each column's name, or its position
    present: np.ndarray  # (n,), true where the sample has the view


def read_views(views: Any, present: Any = None) -> tuple[list[View], pd.Index | None]:
    """What `fit` takes, or a Dataset, or a single view, aligned as a fit aligns it.

    Also returns the samples' ids, if they have any. Unlike a fit, this copies no sparse matrix.
    """
    data = views if isinstance(views, Dataset) else None
    if data:
        views = dict(zip(data.view_names, data.views, strict=True))
    if isinstance(getattr(views, "mod", None), Mapping):  # MuData
        views = views.mod
    elif hasattr(views, "shape"):
        views = [views]
    matrices, schema, ids = frames.unpack(views)
    if not matrices:
        raise InputError("views is empty: at least one view is needed.")
    names: list[Any] = schema.view_names or list(range(len(matrices)))
    matrices = [_as_matrix(matrix, f"View {n}") for matrix, n in zip(matrices, names, strict=True)]
    n_samples, *others = {matrix.shape[0] for matrix in matrices}
    if others:
        lengths = ", ".join(
            f"view {n} has {m.shape[0]}" for n, m in zip(names, matrices, strict=True)
        )
        raise InputError(f"Views differ in length, and each needs one row per sample: {lengths}.")

    given = list(views.values() if isinstance(views, Mapping) else views)
    mask = as_mask(present, (n_samples, len(matrices)), CPU).numpy()
    found = []
    for v, matrix in enumerate(matrices):
        header = given[v].columns if isinstance(given[v], pd.DataFrame) else schema.feature_names[v]
        if header is None and data and data.feature_names:
            header = data.feature_names[v]
        features = _features(header, schema.categories[v], matrix.shape[1])
        found.append(View(names[v], matrix, features, mask[:, v] & ~_blank_rows(matrix)))

    if data:
        return found, None if data.ids is None else pd.Index(data.ids)
    if ids is None and any(isinstance(view, pd.DataFrame) for view in given):
        return found, pd.RangeIndex(n_samples)
    return found, None if ids is None else pd.Index(ids, tupleize_cols=False)


def working_device(device: str | torch.device | None, labels: Any) -> torch.device:
    """The given device; or else the fit's, if the labels are a fitted estimator; or else "auto"."""
    if device is None and isinstance(labels, MultiViewClusterer):
        return labels._numbers.device
    return choose_device("auto" if device is None else device)[0]


def _as_matrix(view: Any, title: str) -> Any:
    if hasattr(view, "to_memory"):  # the sparse X of an AnnData object that is backed by a file
        view = view.to_memory()
    is_sound = scipy.sparse.issparse(view) and view.ndim == 2 and 0 not in view.shape
    if is_sound and view.dtype.kind in "biuf":
        return view if view.format in ("csr", "csc") else view.tocsr()
    tensor = as_tensor(view, title, view.device if isinstance(view, Tensor) else CPU)
    if not tensor.is_sparse:
        return tensor
    values, indices = tensor.values().numpy(force=True), tensor.indices().numpy(force=True)
    return scipy.sparse.csr_array((values, tuple(indices)), tuple(tensor.shape))


def _features(header: Any, categories: frames.Categories, width: int) -> np.ndarray:
    """A column of categories has become one feature for each, such as "island=Dream"."""
    if header is None:
        return np.arange(width)
    names: list[Hashable] = []
    for j, name in enumerate(header):
        names += [f"{name}={each}" for each in categories[j]] if j in categories else [name]
    return np.fromiter(names, object, len(names))


def _blank_rows(matrix: Any) -> np.ndarray:
    """Rows of NaN. In a sparse matrix, those whose stored entries are all NaN."""
    values = matrix if isinstance(matrix, Tensor) else matrix.data
    if not len(values) or (highest := values.max()) == highest:  # NaN would be the maximum
        return np.zeros(matrix.shape[0], bool)
    if isinstance(matrix, Tensor):
        return matrix.isnan().all(1).numpy(force=True)
    rows = matrix.tocsr()
    gaps = np.searchsorted(np.flatnonzero(np.isnan(rows.data)), rows.indptr)
    return (np.diff(gaps) > 0) & (np.diff(gaps) == np.diff(rows.indptr))

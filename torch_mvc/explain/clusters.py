"""Labels of any kind as cluster numbers, in the order of the samples that they explain."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.tabular.ids import MIN_OVERLAP, check_match, check_unique


class Clusters(NamedTuple):
    codes: np.ndarray  # (n,), each sample's place in `names`, or -1 if it has no label
    names: pd.Index  # the labels as given, sorted

    def check_several(self) -> None:
        if len(self.names) < 2:
            raise InputError("The samples are all in one cluster, so there is nothing to compare.")


def as_clusters(labels: Any, n_samples: int, ids: pd.Index | None, owner: str) -> Clusters:
    """labels: an array, tensor, pandas Series or fitted estimator.

    ids: those of the samples, if they have any. owner: what messages call the samples' source.
    """
    values, index = _values_and_index(labels)
    rows = _rows(index, len(values), ids, n_samples, owner)
    codes, names = pd.factorize(values.iloc[rows[rows >= 0]], sort=True)
    if not len(names):
        raise InputError(f"None of the samples of {owner} has a label.")
    all_codes = np.full(n_samples, -1)
    all_codes[rows >= 0] = codes
    return Clusters(all_codes, pd.Index(names.tolist(), tupleize_cols=False, name="cluster"))


def _values_and_index(labels: Any) -> tuple[pd.Series, pd.Index | None]:
    if isinstance(labels, MultiViewClusterer):
        if not hasattr(labels, "labels_"):
            raise InputError(f"This {type(labels).__name__} is not fitted yet. Call fit first.")
        values, _ = _values_and_index(labels.labels_)
        return values, None if labels.sample_ids_ is None else pd.Index(labels.sample_ids_)
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if isinstance(labels, pd.Series):
        return labels, labels.index
    if isinstance(labels, pd.api.extensions.ExtensionArray | pd.Index):
        return pd.Series(labels), None
    if isinstance(labels, Tensor):
        labels = labels.numpy(force=True)
    # NumPy would turn a list of text and NaN into text alone.
    array = np.asanyarray(labels, object if isinstance(labels, list | tuple) else None)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim != 1:
        raise InputError(f"labels must hold one label per sample, but has shape {array.shape}.")
    if np.ma.is_masked(array):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.astype(object))
    return pd.Series(np.asarray(array)), None


def _rows(
    index: pd.Index | None, n_labels: int, ids: pd.Index | None, n_samples: int, owner: str
) -> np.ndarray:
    """For each sample, the row of its label, or -1."""
    if index is None or ids is None or _match_by_position(index, ids):
        if n_labels != n_samples:
            raise InputError(f"There are {n_labels} labels for the {n_samples} samples of {owner}.")
        return np.arange(n_samples)
    own, wanted = index.tolist(), ids.tolist()
    if not own or not wanted:
        raise InputError(f"There are {n_labels} labels for the {n_samples} samples of {owner}.")
    if set(own).isdisjoint(wanted):  # ids from files are text, even if they are digits
        own, wanted = list(map(str, own)), list(map(str, wanted))
    try:
        check_unique("labels", own)
        check_unique(owner, wanted)
        check_match("labels", own, owner, wanted, MIN_OVERLAP)
    except InputError as error:
        raise InputError(
            f"{error} Labels are matched by their index. To match by position, pass an array."
        ) from error
    row_of = {each: row for row, each in enumerate(own)}
    return np.array([row_of.get(each, -1) for each in wanted])


def _match_by_position(first: pd.Index, second: pd.Index) -> bool:
    """Whether they are equal, or one only counts the rows and the other has ids of its own."""
    if len(first) != len(second):
        return False
    counting = pd.RangeIndex(len(first))
    if any(index.name is None and index.equals(counting) for index in (first, second)):
        return set(first) != set(second)
    return bool(first.equals(second))

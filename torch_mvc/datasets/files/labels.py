"""True classes, from however they were saved."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.names import stem_of
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import (
    Variable,
    is_discrete,
    is_numeric,
    is_whole,
    shapes_of,
    to_dense,
)
from torch_mvc.tabular.cells import as_categories


def read_labels(
    sources: list[Variable], n_samples: int, options: Options
) -> tuple[np.ndarray, list[str]]:
    """Labels from 0, masked where there are none, and the name of each class.

    The sources must give the same classes wherever they overlap.
    """
    fitting = [v for v in sources if n_samples in v.value.shape and v.value.ndim <= 2]
    if not fitting:
        cause = f"The labels do not fit the {n_samples} samples: {shapes_of(sources)}."
        raise options.refusal(cause, "header=...", "labels=false")
    (source, merged), *others = _columns(fitting, n_samples)
    for other, column in others:
        both = _known(merged) & _known(column)
        pairs = {*zip(merged[both].tolist(), column[both].tolist(), strict=True)}
        if not len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs}):
            if other is source:
                cause = f"{source} is neither one-hot nor the same labels for each view."
                raise options.refusal(cause, "labels=false", f"views=[...,{source.name}]")
            cause = f"{source} and {other} could each be the labels, and they differ."
            prefixes = [
                f"{stem_of(v.file)}." * (source.name == other.name) for v in (source, other)
            ]
            ways = f"labels={prefixes[0]}{source.name}", f"labels={prefixes[1]}{other.name}"
            raise options.refusal(cause, *ways, "labels=false")
        if all(a == b for a, b in pairs) and is_numeric(merged) == is_numeric(column):
            merged = np.where(_known(merged), merged, column)

    known = _known(merged)
    if not is_whole(merged) or not known.any():
        fault = "has fractions, so it is not classes" if known.any() else "is empty"
        raise options.refusal(f"{source} {fault}.", "labels=false")
    labels = np.full(n_samples, -1)
    classes, labels[known] = np.unique(merged[known], return_inverse=True)
    names = [f"{c:.0f}" if classes.dtype.kind == "f" else str(c) for c in classes]
    return labels if known.all() else np.ma.masked_equal(labels, -1), names


def take_labels_out_(views: list[Variable], labels: np.ndarray | None) -> list[Variable]:
    """Cut off a first or last column that repeats the labels, and return what was cut.

    Without labels, it is a column of classes that has no name and that all views share.
    """
    dense = [v for v in views if not scipy.sparse.issparse(v.value) and not v.categories]
    are_bare = len(views) > 1 and all(not v.columns and v.value.shape[1] > 1 for v in views)
    taken: list[Variable] = []
    for edge, inner, rest in ((-1, -2, slice(-1)), (0, 1, slice(1, None))):
        carriers = [v for v in dense if v.value.shape[1] and is_discrete(v.value[:, edge])]
        if labels is not None:
            shifts = {v: v.value[:, edge] - np.ma.filled(labels * 1.0, np.nan) for v in carriers}
            carriers = [v for v in carriers if np.nanmax(shifts[v]) == np.nanmin(shifts[v])]
        elif taken or not are_bare or carriers != views or not _agree_only_in(views, edge, inner):
            carriers = []
        for v in carriers:
            name = v.columns[edge] if v.columns else f"column {edge % v.value.shape[1]}"
            name = v.name if v.value.shape[1] == 1 else name
            taken.append(replace(v, name=name, value=v.value[:, edge], role="labels", remarks=[]))
            v.value, v.columns = v.value[:, rest], v.columns and v.columns[rest]
    return taken


def _columns(sources: list[Variable], n_samples: int) -> list[tuple[Variable, np.ndarray]]:
    """Each vector of labels with its source. One-hot columns of a matrix or table make one."""
    found = []
    for _, group in groupby(sources, key=lambda v: (v.file, v.parent or v.name)):
        columns = []
        for v in group:
            matrix = to_dense(v.value)
            matrix = matrix.reshape(n_samples, -1) if len(matrix) == n_samples else matrix.T
            columns += [(v, each if is_numeric(each) else as_categories(each)) for each in matrix.T]
        if len(columns) > 1 and all(is_numeric(column) for _, column in columns):
            stacked = np.column_stack([column for _, column in columns])
            rows = stacked[_known(stacked[:, 0])]
            if np.isin(rows, (-1, 0, 1)).all() and ((rows == 1).sum(1) == 1).all():
                columns = [(columns[0][0], stacked.argmax(1) + 0.0 * stacked[:, 0])]
        found += columns
    return found


def _known(labels: np.ndarray) -> np.ndarray:
    return labels == labels if is_numeric(labels) else labels != ""


def _agree_only_in(views: list[Variable], column: int, next_column: int) -> bool:
    values = np.array([view.value[:, [column, next_column]] for view in views], float)
    return (np.fmax.reduce(values) == np.fmin.reduce(values)).all(0).tolist() == [True, False]

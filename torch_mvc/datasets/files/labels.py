"""True classes, from however they were saved."""

from dataclasses import replace

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.variable import (
    Variable,
    composed,
    is_discrete,
    is_numeric,
    is_whole,
    to_dense,
)
from torch_mvc.errors import InputError


def read_labels(sources: list[Variable], n_samples: int) -> tuple[np.ndarray, list[str]]:
    """Labels from 0, and each class's name. The sources must agree where they overlap."""
    columns = [
        (v, column) for v in sources for part in v.parts for column in _columns(v, part, n_samples)
    ]
    if len(columns) > 1 and all(is_numeric(column) for _, column in columns):
        stacked = np.column_stack([column for _, column in columns])
        if np.isin(stacked, (-1, 0, 1)).all() and ((stacked == 1).sum(1) == 1).all():  # one-hot
            columns = [(sources[0], stacked.argmax(1))]

    source, merged = columns[0]
    for other, column in columns[1:]:
        both = _known(merged) & _known(column)
        pairs = {*zip(merged[both].tolist(), column[both].tolist(), strict=True)}
        if not len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs}):
            if other is source:
                raise InputError(
                    f"{source} is neither one-hot nor the same labels for each view. "
                    "Use labels=false, or list it in views=."
                )
            names = [v.file.name if source.name == other.name else v.name for v in (source, other)]
            raise InputError(
                f"{source} and {other} could each be the labels, and they differ. "
                f"Choose with labels={names[0]} or labels={names[1]}, or use labels=false."
            )
        if all(a == b for a, b in pairs) and is_numeric(merged) == is_numeric(column):
            merged = np.where(_known(merged), merged, column)

    if (gaps := np.flatnonzero(~_known(merged))).size:
        raise InputError(
            f"{source} has no label for {gaps.size} of the samples, first in row {gaps[0]} "
            "(counted from 0). Use labels=false to cluster without scores."
        )
    if not is_whole(merged):
        raise InputError(f"{source} has fractions, so it is not classes. Use labels=false.")
    classes, labels = np.unique(merged, return_inverse=True)
    return labels, [f"{c:.0f}" if classes.dtype.kind == "f" else str(c) for c in classes]


def take_label_column_(views: list[Variable], known: np.ndarray | None) -> Variable | None:
    """Cut off a first or last column that repeats the labels, or that all views have in common."""
    dense = [v for v in views if not scipy.sparse.issparse(v.value) and v.value.shape[1] > 1]
    for edge, inner, rest in ((-1, -2, slice(-1)), (0, 1, slice(1, None))):
        if known is not None:
            carriers = [v for v in dense if _same_classes(v.value[:, edge], known)]
        else:
            shared = (
                len(dense) == len(views) > 1 and _agree(dense, edge) and not _agree(dense, inner)
            )
            carriers = dense if shared and is_discrete(dense[0].value[:, edge]) else []
        if carriers:
            column = np.fmax.reduce([v.value[:, edge] for v in carriers])
            for view in carriers:
                view.value, view.columns = view.value[:, rest], view.columns and view.columns[rest]
            return replace(
                carriers[0], name=f"the {'last' if edge else 'first'} column", value=column
            )
    return None


def refuse_doubtful_column(view: Variable) -> None:
    """A table of measurements that starts or ends with a few integers may have its labels there."""
    matrix = view.value
    if not view.is_table or matrix.shape[1] < 3:
        return
    for edge, inner in ((-1, -2), (0, 1)):
        if is_discrete(matrix[:, edge]) and not is_whole(matrix[:, inner]):
            name = view.columns[edge] if view.columns else edge
            raise InputError(
                f"The {'last' if edge else 'first'} column of {view} could be labels or a feature. "
                f"Say which with labels={name} or labels=false."
            )


def _columns(source: Variable, value: np.ndarray, n_samples: int) -> list[np.ndarray]:
    if n_samples not in value.shape or value.ndim > 2:
        return []
    matrix = to_dense(value)
    matrix = matrix.reshape(n_samples, -1) if len(matrix) == n_samples else matrix.T
    return [each if is_numeric(each) else np.array(composed(each)) for each in matrix.T]


def _known(labels: np.ndarray) -> np.ndarray:
    return labels == labels if is_numeric(labels) else labels != ""


def _agree(views: list[Variable], column: int) -> bool:
    values = np.array([view.value[:, column] for view in views], float)
    return bool((np.fmax.reduce(values) == np.fmin.reduce(values)).all())


def _same_classes(column: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the column is the labels, counted from any number."""
    known = _known(column)
    return is_discrete(column) and len(np.unique(column[known] - labels[known])) == 1

"""Which variables are views and which are labels, as far as their shapes and names settle it."""

import re
from collections import Counter, defaultdict
from itertools import groupby

import numpy as np
from scipy.sparse import issparse

from torch_mvc.datasets.files.names import (
    is_design_name,
    is_id_name,
    is_label_name,
    is_mask_name,
    natural_order,
)
from torch_mvc.datasets.files.variable import (
    Variable,
    is_binary,
    is_discrete,
    is_matrix,
    is_numeric,
    is_vector,
    is_whole,
    to_dense,
)
from torch_mvc.errors import InputError

MAX_CLASSES = 1000  # columns of a matrix that is still checked for being one-hot


def find(variables: list[Variable], name: object, option: str) -> list[Variable]:
    """The variables that an option names. A name of their own goes before that of their file."""
    found = [v for v in variables if v.name == name] or [v for v in variables if v.answers_to(name)]
    if not found:
        raise InputError(f"{option}={name} names nothing. There are: {_listed(variables)}.")
    return found


def named_labels(variables: list[Variable]) -> list[Variable]:
    """What is called labels. A matrix Y of fractions, though, is the view that goes with X."""
    per_file = Counter(v.file for v in variables)

    def counts(v: Variable) -> bool:
        if v.role in ("view", "labels"):
            return v.role == "labels"
        if not any(np.prod(part.shape) for part in v.parts) or _lists_classes(v):
            return False
        if v.name == v.file.stem or per_file[v.file] == 1:  # "no_labels.mat" is no file of labels
            looks_it = all(is_vector(part) or _could_be_classes(part) for part in v.parts)
            return looks_it and (is_label_name(v.name) or is_label_name(v.file.stem))
        if v.name.lower() == "y" and is_matrix(v.value):
            return min(v.value.shape) <= MAX_CLASSES and is_whole(to_dense(v.value))
        return is_label_name(v.name)

    return list(filter(counts, variables))


def choose_views(variables: list[Variable], names: list[str]) -> list[Variable]:
    """The variables that hold the views: those that `names` gives, or all that can be no other."""
    if names:
        return [v for name in names for v in _as_view(find(variables, name, "views"))]
    found = _views_by_file(variables)
    masks = [v for v in found if is_matrix(v.value) and len(found) - 1 in v.value.shape]
    masks = [v for v in masks if is_binary(v.value)]
    found = [v for v in found if [v] != masks]
    for v in found:
        is_integers = is_vector(v.value) and is_whole(to_dense(v.value)) and v.value.shape[0] > 1
        if len(found) > 1 and (is_integers or (is_matrix(v.value) and _could_be_classes(v.value))):
            raise InputError(
                f"{v} could be labels, ids or a view. Say which with labels={v.name}, "
                f"id_column={v.name} or views=[{','.join(each.name for each in found)}]."
            )
    return found


def unnamed_labels(variables: list[Variable], beside: list[Variable]) -> list[Variable]:
    """Classes whose length fits one of `beside`, and that have no name that says otherwise."""
    sizes = {size for v in beside for part in v.parts for size in part.shape}

    def fits(v: Variable) -> bool:
        is_other = is_mask_name(v.name) or is_design_name(v.name) or is_design_name(v.file.stem)
        long_enough = v.ids is not None or all(sizes & set(part.shape) for part in v.parts)
        return not is_other and long_enough and all(map(_could_be_classes, v.parts))

    found = [v for v in variables if v.parts and fits(v)]
    return [v for v in found if is_label_name(v.file.stem)] or found


def _views_by_file(variables: list[Variable]) -> list[Variable]:
    files = groupby((v for v in variables if v.role != "annotation"), key=lambda v: v.file)
    return [view for _, group in files for view in _views_of_file(list(group))]


def _views_of_file(variables: list[Variable]) -> list[Variable]:
    """A cell of views, or else all matrices but for those that numbered views show to be strays."""
    if cells := [v for v in variables if isinstance(v.value, list) and _holds_views(v)]:
        if len(cells) > 1:
            raise InputError(f"The views could be in {_listed(cells)}. Choose with views=.")
        return cells
    numeric = list(filter(_may_be_features, variables))
    matrices = [v for v in numeric if not is_vector(v.value)]
    if not matrices or variables[0].role == "view":  # such as a single new sample
        return numeric or [
            v for v in variables if isinstance(v.value, list) and any(map(_is_measured, v.parts))
        ]

    sizes = {size for v in matrices for size in v.value.shape}
    fitting = [v for v in numeric if v in matrices or max(v.value.shape) in sizes]
    if numbered := _numbered(fitting):
        sizes = set.intersection(*(set(v.value.shape) for v in numbered))
        matrices = [v for v in matrices if sizes & set(v.value.shape)]
    views = [v for v in fitting if v in matrices or v in numbered]
    for v in fitting:
        if v not in views and _is_measured(v.value):
            raise InputError(
                f"{v} could be a view of one feature. List the views with views=, "
                f"or leave it out with ignore=[{v.name}]."
            )
    return sorted(views, key=lambda v: natural_order(v.name))


def _numbered(variables: list[Variable]) -> list[Variable]:
    """Those of a series such as X1, X2. A second series of the same shapes is no more views."""
    series = defaultdict(list)
    for v in variables:
        series[re.sub(r"\d+", "#", v.name)].append(v)
    found = [members for members in series.values() if len(members) > 1]
    if len({tuple(sorted(v.value.shape for v in members)) for members in found}) < len(found):
        raise InputError(
            f"The views could be {' or '.join(map(_listed, found))}. Choose with views=."
        )
    return [v for members in found for v in members]


def _lists_classes(v: Variable) -> bool:
    """Text without repeats names the classes, and does not assign them."""
    is_text = is_vector(v.value) and v.value.dtype.kind in "SU"
    return is_text and len(np.unique(v.value)) == v.value.size > 1


def _may_be_features(v: Variable) -> bool:
    if not is_numeric(v.value) or np.prod(v.value.shape) <= 1:
        return False
    if is_mask_name(v.name):
        return not is_whole(v.value.data if issparse(v.value) else v.value)
    return not (is_id_name(v.name) and is_vector(v.value) and is_whole(to_dense(v.value)))


def _is_measured(value: np.ndarray) -> bool:
    return is_numeric(value) and is_vector(value) and not is_whole(to_dense(value))


def _holds_views(cell: Variable) -> bool:
    """Not so a cell of masks, one for each fold of an experiment."""
    matrices = list(filter(is_matrix, cell.parts))
    return bool(matrices) and not (is_mask_name(cell.name) and all(map(is_binary, matrices)))


def _as_view(found: list[Variable]) -> list[Variable]:
    """Where `views` names a file of several variables, those of them that are views."""
    if len({v.file for v in found}) == len(found):
        return found
    labels = named_labels(found)
    return _views_by_file([v for v in found if v not in labels])


def _could_be_classes(value: np.ndarray) -> bool:
    """A vector of classes, or a one-hot matrix."""
    if is_vector(value):
        return is_discrete(to_dense(value).ravel())
    if (
        not is_matrix(value)
        or min(value.shape) > min(MAX_CLASSES, max(value.shape) / 2)
        or not is_binary(value)
    ):
        return False
    return bool((value.sum(int(np.argmin(value.shape))) == 1).all())


def _listed(variables: list[Variable]) -> str:
    return ", ".join(dict.fromkeys(v.name for v in variables))

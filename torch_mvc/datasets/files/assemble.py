"""From the variables of some files to a Dataset."""

from collections import Counter
from typing import Any

import numpy as np

from torch_mvc.datasets.dataset import Dataset
from torch_mvc.datasets.files import doubts, summary
from torch_mvc.datasets.files.align import attach_ids_, join_, settle_empty_rows_
from torch_mvc.datasets.files.labels import read_labels, take_labels_out_
from torch_mvc.datasets.files.names import LABEL, is_called, stem_of
from torch_mvc.datasets.files.options import LISTS, Options
from torch_mvc.datasets.files.orientation import orient_, turn_tables_
from torch_mvc.datasets.files.presence import apply_mask_, missing_rows
from torch_mvc.datasets.files.roles import assign_roles_
from torch_mvc.datasets.files.stacks import as_matrices
from torch_mvc.datasets.files.variable import Variable, is_numeric, is_vector, to_dense
from torch_mvc.errors import InputError


def assemble(title: str, variables: list[Variable], options: Options) -> Dataset:
    def having(*roles: str) -> list[Variable]:
        return [v for v in variables if v.role in roles]

    views = as_matrices(assign_roles_(variables, options), options)
    if not views:
        found = ", ".join(v.name for v in variables)
        raise options.refusal(
            f"{title} has no matrix of features. It holds: {found}.", "views=[...]"
        )
    variables = views + [v for v in variables if v.role != "view"]

    settle_empty_rows_(having("view", "labels", "annotation", "id"), options)
    for view in views:
        doubts.refuse_long_table(view, variables)
    doubts.refuse_unnamed_ids(views, options)
    turn_tables_(variables, options)
    attach_ids_(variables, options)
    ids = join_(having("view", "labels", "annotation", "mask"), options)
    # Labels show which way the views lie, even if they are not to be scored.
    unscored = [v for v in having("annotation") if is_called(LABEL, v.base_name)]
    n_samples = orient_(views, having("labels") + unscored, options)
    _check_options(variables, options)

    masks = apply_mask_(views, having("mask", "unused"), options)
    labels, class_names = None, None
    if having("labels"):
        labels, class_names = read_labels(having("labels"), n_samples, options)
    if options.labels is not False:
        variables += take_labels_out_(views, labels)
        if labels is None and having("labels"):
            labels, class_names = read_labels(having("labels"), n_samples, options)
    views = [view for view in views if view.value.shape[1]]
    for view in views:
        doubts.refuse_doubtful_view(view, views, labels is not None, options)
    for v in having("mask", "unused", "annotation", "labels"):
        fits = n_samples in v.value.shape and (v.role == "labels" or is_vector(v.value))
        if v in masks or not fits or v.role == "mask":
            v.role = "mask" if v in masks else "unused"

    missing = np.column_stack([missing_rows(view.value) for view in views])
    if (lost := np.flatnonzero(missing.all(1))).size:
        sample = (
            f"row {lost[0]} (counted from 0)" if ids is None else f"the sample {ids[lost[0]]!r}"
        )
        raise InputError(f"No view has {sample}: {', '.join(map(str, views))}.")
    ids = ids if ids and len(ids) == n_samples else None
    names = _view_names(views)
    return Dataset(
        title,
        [_with_categories(view) for view in views],
        names,
        labels,
        ids=None if ids is None else np.array(ids),
        class_names=class_names,
        feature_names=[view.columns for view in views],
        notes=summary.describe_views(title, views, names, missing)
        + summary.describe_rest(variables, labels, class_names),
        annotations=_annotations(having("annotation"), ids),
    )


def _check_options(variables: list[Variable], options: Options) -> None:
    """A misspelt name must not go unnoticed."""
    for option in (*LISTS, "id_column", *["samples"] * isinstance(options.samples, dict)):
        for name in options.given(option):
            if (option, name) not in options.found:
                found = ", ".join(dict.fromkeys(v.name for v in variables))
                raise InputError(f"{option}={name} names nothing. There are: {found}.")


def _view_names(views: list[Variable]) -> list[str]:
    """A view's own name, or its file's if that has no other and there are several files."""
    per_file, per_name = Counter(v.file for v in views), Counter(v.name for v in views)
    names = []
    for v in views:
        if len(per_file) > 1 and per_file[v.file] == 1 and (v.is_in_cell or not v.parent):
            names.append(stem_of(v.file))
        else:
            names.append(f"{stem_of(v.file)}.{v.name}" if per_name[v.name] > 1 else v.name)
    # Folders may have files of one name.
    return [name if names.count(name) == 1 else f"{name} ({i})" for i, name in enumerate(names, 1)]


def _with_categories(view: Variable) -> Any:
    """A pandas table if the view has categories, which a fit turns into dummy variables."""
    if not view.categories:
        return view.value
    import pandas as pd  # slow to import

    frame = pd.DataFrame(view.value)
    for j, names in view.categories.items():
        frame[j] = frame[j].map(dict(enumerate(names))).astype("category")
    return frame.set_axis(view.columns or frame.columns, axis=1)


def _annotations(columns: list[Variable], ids: list[str] | None) -> Any:
    if not columns:
        return None
    import pandas as pd

    frame = pd.DataFrame(index=ids)
    for v in columns:
        values = to_dense(v.value).ravel()
        column = pd.Series(values, ids)
        column = column if is_numeric(values) else column.where(column != "")
        if v.name in frame and frame[v.name].dropna().equals(column[frame[v.name].notna()]):
            frame[v.name] = column
        else:
            frame[f"{v.parent or stem_of(v.file)}.{v.name}" if v.name in frame else v.name] = column
    return frame

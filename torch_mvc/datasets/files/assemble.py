"""From the variables of some files to a Dataset."""

from collections import Counter

import numpy as np

from torch_mvc.datasets.dataset import Dataset
from torch_mvc.datasets.files import roles
from torch_mvc.datasets.files.align import align_by_id_, attach_ids_, settle_empty_rows_
from torch_mvc.datasets.files.labels import read_labels, refuse_doubtful_column, take_label_column_
from torch_mvc.datasets.files.orientation import (
    count_samples,
    label_lengths,
    orient_,
    possible_sizes,
)
from torch_mvc.datasets.files.presence import apply_mask_, missing_rows
from torch_mvc.datasets.files.stacks import as_matrices, unstack
from torch_mvc.datasets.files.variable import Options, Variable, is_numeric
from torch_mvc.errors import InputError

SHOWN_CLASSES = 12


def assemble(
    title: str,
    variables: list[Variable],
    view_names: list[str],
    options: Options,
    unread: list[str],
) -> Dataset:
    """view_names: the views, if the user has named them. unread: files that were passed over."""
    notes: list[str] = []
    settle_empty_rows_(variables, options)
    used, sources, others = _divide(variables, view_names, options)
    if not used:
        found = ", ".join(v.name for v in variables) or "nothing"
        raise InputError(f"{title} has no matrix of features. It holds: {found}.")
    views = as_matrices([view for variable in used for view in unstack(variable, notes)])

    masks = [v for v in others if v.ids is not None and is_numeric(v.value)]
    used += attach_ids_([*views, *sources], others, options)
    ids = align_by_id_(views, [*sources, *masks])
    sizes = possible_sizes(views, options.samples)
    # Labels show which way the views lie, even if they are not to be read.
    sizes = sizes & label_lengths(roles.named_labels(variables)) or sizes
    n_samples = count_samples(views, sizes, sources, options.samples)
    orient_(views, n_samples, options.samples)
    sources = [v for v in sources if any(n_samples in part.shape for part in v.parts)]
    labels, class_names = _labels_(views, sources, options, notes)
    used += [*sources, *apply_mask_(views, others, options)]
    if ids is None and options.id_column is not None and options.id_column is not False:
        raise InputError(f"id_column={options.id_column} is in none of the files.")

    notes += _check_missing(views, ids)
    several_files = len({v.file for v in variables}) > 1
    unused = [v for v in variables if v not in used and any(part.size > 1 for part in v.parts)]
    if unused or unread:
        names = [str(v) if several_files else v.name for v in unused]
        notes.append(f"Not used: {', '.join([*names, *unread])}.")
    matrices, columns = [view.value for view in views], [view.columns for view in views]
    return Dataset(
        title, matrices, _view_names(views), labels, "", ids, class_names, columns, notes
    )


def _divide(
    variables: list[Variable], view_names: list[str], options: Options
) -> tuple[list[Variable], list[Variable], list[Variable]]:
    """The variables with the views, those with the labels, and the rest."""
    named = roles.named_labels(variables)  # these are no features, even if they are not read
    labels = [] if options.labels is False else named
    if isinstance(options.labels, str):
        found = roles.find(variables, options.labels, "labels")
        labels = [v for v in found if v in named] or roles.unnamed_labels(found, found) or found
    elif type(options.labels) is int and not named:
        raise InputError(f"labels={options.labels} is a column of none of the tables.")

    given = options.present, options.missing, options.id_column
    taken = [*named, *labels, *(v for v in variables if any(map(v.answers_to, given)))]
    views = roles.choose_views([v for v in variables if view_names or v not in taken], view_names)
    labels = [v for v in labels if v not in views]
    if options.labels is None and not labels:
        labels = roles.unnamed_labels([v for v in variables if v not in [*views, *taken]], views)
    return views, labels, [v for v in variables if v not in [*views, *labels, *named]]


def _labels_(
    views: list[Variable], sources: list[Variable], options: Options, notes: list[str]
) -> tuple[np.ndarray | None, list[str] | None]:
    """Read the labels, and take them out of any view that has them as a column."""
    n_samples = views[0].value.shape[0]
    labels, class_names = read_labels(sources, n_samples) if sources else (None, None)
    if class_names:
        more = ", ..." if len(class_names) > SHOWN_CLASSES else ""
        shown = ", ".join(class_names[:SHOWN_CLASSES])
        notes.append(f"The labels are from {sources[0]}: {shown}{more}.")
    if options.labels is False:
        return None, None
    if column := take_label_column_(views, labels):
        notes.append(f"The labels are in {column}, which is left out of the features.")
        return (labels, class_names) if sources else read_labels([column], n_samples)
    if not sources:
        for view in views:
            refuse_doubtful_column(view)
    return labels, class_names


def _check_missing(views: list[Variable], ids: np.ndarray | None) -> list[str]:
    """Refuse gaps that are not whole views, and return a note on those that are."""
    missing = np.column_stack([missing_rows(view.value) for view in views])

    def sample(row: int) -> str:
        return f"row {row} (counted from 0)" if ids is None else f"the sample {str(ids[row])!r}"

    if (lost := np.flatnonzero(missing.all(1))).size:
        raise InputError(f"No view has {sample(lost[0])}: {', '.join(map(str, views))}.")
    # A fit finds a stray NaN too, but only a table's reader knows the names.
    for view, lacking in zip(views, missing.T, strict=True):
        if view.is_table and (gaps := np.argwhere(np.isnan(view.value) & ~lacking[:, None])).size:
            row, column = gaps[0]
            raise InputError(
                f"{view} has no value for {sample(row)} in column "
                f"{view.columns[column] if view.columns else column}. "
                "A sample may lack a whole view, but not single features."
            )
    if not missing.any():
        return []
    counts = ", ".join(map(str, missing.sum(0)))
    return [f"{missing.any(1).sum()} samples lack a view (by view: {counts})."]


def _view_names(views: list[Variable]) -> list[str]:
    """A view's own name, or its file's if that has no other and there are several files."""
    per_file = Counter(view.file for view in views)
    if len(per_file) == 1:
        return [view.name for view in views]
    return [v.file.stem if per_file[v.file] == 1 else f"{v.file.stem}.{v.name}" for v in views]

"""Which variables are views, labels, ids or masks, by the options and the conventional names."""

import re
from itertools import groupby

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.names import (
    CLASS,
    FEATURE,
    ID,
    IDS,
    LABEL,
    MASK,
    is_called,
    natural_order,
    stem_of,
)
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import (
    Role,
    Variable,
    is_binary,
    is_matrix,
    is_numeric,
    is_vector,
    is_whole,
    to_dense,
)
from torch_mvc.errors import InputError


def assign_roles_(variables: list[Variable], options: Options) -> list[Variable]:
    """Give each variable its role, and return the views in their order."""
    for v in variables:
        if options.names("ignore", v.aliases):
            v.role = "unused"
        elif v.role is None or (v.role == "annotation" and _names_the_samples(v, variables)):
            v.role = _role_by_name(v, variables, options)
    _choose_labels_(variables, options)

    views = [view for name in options.views for view in _named_views(variables, name, options)]
    views = views or _unclaimed_views(variables, options)
    for v in variables:
        if v in views:
            v.role = "view"
        elif v.role in (None, "view"):
            v.role = "annotation" if is_vector(v.value) and not v.parent else "unused"
            if v.is_table:
                drop_annotations_(v, variables)
    return views


def drop_annotations_(table: Variable, variables: list[Variable]) -> None:
    """For a table whose rows are no samples of ours."""
    for v in variables:
        if (v.file, v.parent) == (table.file, table.parent) and v.role in ("annotation", "id"):
            v.role = "unused"


def find(variables: list[Variable], name: object, option: str) -> list[Variable]:
    """The variables that an option names. A name of their own goes before that of their file."""
    found = [v for v in variables if v.name == name and v.role != "id"]
    if found := found or [v for v in variables if name in v.aliases]:
        return found
    raise InputError(f"{option}={name} names nothing. There are: {_listed(variables)}.")


def _role_by_name(v: Variable, variables: list[Variable], options: Options) -> Role | None:
    name = re.sub(r"\d+$", "", v.base_name)  # as in y0 or mask2
    if options.names("annotations", v.aliases):
        return "annotation"
    if options.names("present", v.aliases) or options.names("missing", v.aliases):
        return "mask"
    if v.value.ndim > 2 or np.prod(v.value.shape) <= 1 or v.value.dtype.hasobject:
        return None
    if is_vector(v.value) and options.names("id_column", v.aliases):
        return "id"
    if v.columns or not is_whole(v.value):  # a matrix Y of fractions is the view that goes with X
        return "labels" if is_vector(v.value) and is_called(LABEL, name) and not v.columns else None
    is_alone = sum(other.file == v.file for other in variables) == 1
    if is_called(f"{LABEL}|classes|targets", name) and not _lists_classes(v):
        return None if is_alone and is_called("(.+ )?(no|with) .+", name) else "labels"
    if is_alone and is_vector(v.value) and is_called(LABEL, stem_of(v.file)):
        return "labels"
    if is_vector(v.value) and _names_the_samples(v, variables) and options.id_column is None:
        return "id"
    if is_called(MASK, name) and is_numeric(v.value):
        return "mask"
    return "annotation" if is_vector(v.value) and is_called(CLASS, name) else None


def _names_the_samples(v: Variable, variables: list[Variable]) -> bool:
    """Whether it stands alone and is called ids, barcodes or the like, also as in rna_barcodes."""
    if v.ids is not None or any(o is not v and o.parent == v.parent != "" for o in variables):
        return False
    prefixes = "|".join(re.escape(f"{other.name}_") for other in variables)
    names = {re.sub(f"^({prefixes})", "", name) for name in (v.base_name, v.parent) if name}
    is_other = any(is_called(f"{FEATURE}|{LABEL}", name) for name in names)
    return any(is_called(f"{ID}|{IDS}", name) for name in names) and not is_other


def _lists_classes(v: Variable) -> bool:
    """Text without repeats names the classes, and does not assign them."""
    return not is_numeric(v.value) and len(np.unique(v.value)) == v.value.size


def _choose_labels_(variables: list[Variable], options: Options) -> None:
    named = [v for v in variables if v.role == "labels"]
    chosen = [] if options.labels is False else named
    if isinstance(options.labels, str):
        found = [v for v in find(variables, options.labels, "labels") if v.role != "id"]
        chosen = [v for v in found if v in named] or found
    elif type(options.labels) is int and not named:
        raise InputError(f"labels={options.labels} is a column of classes in none of the tables.")
    elif options.labels is None and not named:
        kept = [v for v in variables if v.role == "annotation"]
        kept = [v for v in kept if not options.names("annotations", v.aliases[:4])]
        chosen = [v for v in kept if is_called(LABEL, stem_of(v.file))]
        if not chosen:
            chosen = [v for v in kept if is_called(CLASS, v.base_name)]
            chosen = chosen if len({v.base_name for v in chosen}) == 1 else []
    for v in [*named, *chosen]:
        v.role = "labels" if v in chosen else "annotation"


def _named_views(variables: list[Variable], name: str, options: Options) -> list[Variable]:
    found = find(variables, name, "views")
    return found if len(found) == 1 else _unclaimed_views(found, options) or found


def _unclaimed_views(variables: list[Variable], options: Options) -> list[Variable]:
    """Of each file, its cell of matrices, or else all its matrices. A copy counts once."""
    free = [v for v in variables if v.role in (None, "view") and is_numeric(v.value)]
    free = [v for v in free if np.prod(v.value.shape) > 1 or v.is_in_cell or v.columns]
    views: list[Variable] = []
    for _, group in groupby(free, key=lambda v: v.file):
        views += _views_of_file(list(group), views, options)
    masks = [v for v in views if not v.columns and not v.is_in_cell and is_matrix(v.value)]
    masks = [v for v in masks if len(views) - 1 in v.value.shape and is_binary(v.value)]
    if len(masks) == 1:  # of who has which view
        masks[0].role = "mask"
        views.remove(masks[0])
    return views


def _views_of_file(
    found: list[Variable], known: list[Variable], options: Options
) -> list[Variable]:
    cells = {v.parent for v in found if v.is_in_cell and is_matrix(v.value)}
    if cells:
        found = [v for v in found if v.parent in cells]
    elif not found[0].parent and found[0].role is None:
        found.sort(key=lambda v: natural_order(v.name))
    views: list[Variable] = []
    for v in found:
        if original := next((other for other in known + views if _is_copy(v, other)), None):
            v.role, v.remarks = "unused", [f"a copy of {original.name}"]
        else:
            views.append(v)
    if len({v.parent for v in views}) > 1 and cells:
        names = dict.fromkeys(v.parent for v in views)
        cause = f"The views of {found[0].file.name} could be in {' or '.join(names)}."
        raise options.refusal(cause, *(f"views=[{name}]" for name in names))

    sizes = {size for v in views if not is_vector(v.value) for size in v.value.shape}
    vectors = [v for v in views if sizes and is_vector(v.value) and not v.parent]
    for v in vectors:
        if max(v.value.shape) in sizes and not is_whole(v.value):
            listed = ",".join(each.name for each in views)
            cause = f"{v} could be a view of one feature, or an annotation."
            raise options.refusal(cause, f"views=[{listed}]", f"annotations=[{v.name}]")
    return [v for v in views if v not in vectors]


def _is_copy(first: Variable, second: Variable) -> bool:
    """Whether a file has a matrix twice, or two files of one name have it in two formats."""
    a, b = first.value, second.value
    in_one_cell = first.is_in_cell and (first.file, first.parent) == (second.file, second.parent)
    if stem_of(first.file) != stem_of(second.file) or in_one_cell or a.shape != b.shape:
        return False
    if scipy.sparse.issparse(a) and scipy.sparse.issparse(b):
        return not (a != b).nnz
    a, b = to_dense(a), to_dense(b)  # text has fewer digits, so rounding may differ
    return all(np.allclose(x, y, 1e-6, 0, equal_nan=True) for x, y in ((a[:1], b[:1]), (a, b)))


def _listed(variables: list[Variable]) -> str:
    return ", ".join(dict.fromkeys(v.name for v in variables))

"""Whether a view has its samples in rows or in columns."""

import scipy.sparse

from torch_mvc.datasets.files.variable import Variable, shape_of
from torch_mvc.errors import InputError


def possible_sizes(views: list[Variable], samples: str | None) -> set[int]:
    """The numbers of samples that fit all views."""

    def sizes(view: Variable) -> set[int]:
        if view.rows_are_samples == "yes" or samples:
            return {view.value.shape[view.rows_are_samples != "yes" and samples == "columns"]}
        return set(view.value.shape)

    if shared := set.intersection(*map(sizes, views)):
        return shared & {len(view.ids) for view in views if view.ids is not None} or shared
    tables = any(view.is_table for view in views)
    hint = " Check header= and samples=." if tables else " Choose among them with views=."
    raise InputError(f"The views differ in their numbers of samples: {_shapes(views)}.{hint}")


def label_lengths(labels: list[Variable]) -> set[int]:
    return {max(part.shape, default=1) for v in labels for part in v.parts}


def count_samples(
    views: list[Variable], sizes: set[int], labels: list[Variable], samples: str | None
) -> int:
    """Pick the one of `sizes` that the labels, or else the format's custom, speak for."""
    labelled = label_lengths(labels)
    if labels and not sizes & labelled:
        given = ", ".join(f"{v} is {shape_of(v.parts[0])}" for v in labels if v.parts)
        raise InputError(
            f"The labels do not fit the views: {given}, but {_shapes(views)}. "
            "Check header= for a table, or use labels=false."
        )
    if len(confirmed := sizes & labelled) == 1:
        return confirmed.pop()
    customary = all(view.rows_are_samples != "unknown" for view in views)
    rows = {view.value.shape[0] for view in views}
    if customary and len(rows) == 1 and rows <= sizes and not samples:
        return rows.pop()
    # Tables of one width that differ in length are more likely mismatched than sideways.
    if len(sizes) == 1 and (samples or not customary or min(rows) <= min(sizes)):
        return min(sizes)
    raise InputError(
        f"The samples could be in rows or in columns: {_shapes(views)}. "
        "Say which with samples=rows or samples=columns."
    )


def orient_(views: list[Variable], n_samples: int, samples: str | None) -> None:
    """Put the samples in rows. A square view goes the way of most others."""
    shapes = [view.value.shape for view in views]
    votes = sum((rows != n_samples) - (columns != n_samples) for rows, columns in shapes)
    for view in views:
        in_columns = view.value.shape[0] != n_samples
        if view.value.shape == (n_samples, n_samples) and view.rows_are_samples != "yes":
            no_clue = not samples and view.rows_are_samples == "unknown" and len(set(shapes)) == 1
            if no_clue and not _is_symmetric(view):
                raise InputError(f"{view} is square. Give samples=rows or samples=columns.")
            in_columns = samples == "columns" if samples else votes > 0
        view.value = view.value.T if in_columns else view.value


def _is_symmetric(view: Variable) -> bool:
    difference = view.value != view.value.T
    return not (difference.nnz if scipy.sparse.issparse(difference) else difference.any())


def _shapes(views: list[Variable]) -> str:
    return ", ".join(f"{view} is {shape_of(view.value)}" for view in views)

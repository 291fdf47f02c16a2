"""Whether a view has its samples in rows or in columns: by an option, its ids or its shape."""

import scipy.sparse

from torch_mvc.datasets.files.align import clean_ids
from torch_mvc.datasets.files.names import FEATURE, is_called
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.roles import drop_annotations_
from torch_mvc.datasets.files.variable import Variable, shapes_of
from torch_mvc.errors import InputError
from torch_mvc.tabular.ids import MIN_OVERLAP, overlap

EITHER = "samples=rows", "samples=columns"


def turn_tables_(variables: list[Variable], options: Options) -> None:
    """Turn each table whose header has the samples' ids, and whose rows are features."""
    labelled = {(v.file, v.parent) for v in variables if v.role == "labels"}
    tables = [v for v in variables if v.role == "view" and v.is_table]
    tables = [
        v for v in tables if v.rows_are_samples == "yes" and (v.file, v.parent) not in labelled
    ]
    ways = {v: options.samples_of(v.aliases) for v in tables}
    keyed = [v for v in variables if v.ids and v.role != "unused"]
    keyed = list({(v.file, v.parent): v for v in reversed(keyed)}.values())
    for v in tables:
        if not ways[v] and is_called(FEATURE, v.id_heading or ""):
            if len(keyed) == 1:
                cause = f"The first column of {v} is {v.id_heading!r}, so its rows may be features."
                raise options.refusal(cause, *EITHER)
            ways[v] = "columns"

    def ids_of(v: Variable, way: str | None) -> list[str]:
        return clean_ids((v.columns if way == "columns" else v.ids) or [""], options)

    def is_sideways(table: Variable) -> bool:
        rows, columns = ids_of(table, "rows"), ids_of(table, "columns")
        others = (ids_of(v, ways.get(v)) for v in keyed if v is not table)
        return any(overlap(columns, ids) >= MIN_OVERLAP > overlap(rows, ids) for ids in others)

    found = [v for v in tables if not ways[v] and v.columns and is_sideways(v)]
    if found and set(keyed) <= set(found):
        cause = f"The rows of each of {', '.join(map(str, found))} are the columns of another."
        raise options.refusal(cause, f"samples={{{found[-1].name}:columns}}")
    for v in [*found, *(v for v in tables if ways[v] == "columns")]:
        if name := next(
            (name for name in (v.ids or [])[:100] if is_called("label|class", name)), 0
        ):
            raise InputError(f"{v} has labels in the row {name!r}. Move them to their own file.")
        # The column that passed for ids has the features' names, and is listed as those.
        variables[:] = [each for each in variables if each.role != "id" or each.ids is not v.ids]
        v.value, v.ids, v.columns, v.id_heading = v.value.T, v.columns, v.ids, None
        v.remarks = [*v.remarks, "samples in columns"]
        drop_annotations_(v, variables)


def orient_(views: list[Variable], labels: list[Variable], options: Options) -> int:
    """Put the samples of all views in rows, and return their number.

    labels: their length settles it, where both ways fit.
    """
    given = {
        v: "rows" if v.rows_are_samples == "yes" else options.samples_of(v.aliases) for v in views
    }
    sizes = set.intersection(
        *(
            {v.value.shape[way == "columns"]} if way else set(v.value.shape)
            for v, way in given.items()
        )
    )
    if not sizes:
        cause = f"The views differ in their numbers of samples: {shapes_of(views)}."
        tables = ["header=...", "samples=..."] * any(v.is_table for v in views)
        raise options.refusal(cause, *tables, "views=[...]")
    sizes = sizes & {max(v.value.shape, default=1) for v in labels} or sizes
    rows = {v.value.shape[0] for v in views}
    customary = all(v.rows_are_samples != "unknown" for v in views)
    if customary and len(rows) == 1 and rows <= sizes:
        sizes = rows
    # Arrays of one width that differ in length are more likely mismatched than sideways.
    mismatched = customary and min(rows) > min(sizes) and not labels and not any(given.values())
    if len(sizes) > 1 or mismatched:
        raise options.refusal(
            f"The samples could be in rows or columns: {shapes_of(views)}.", *EITHER
        )

    n_samples, shapes = sizes.pop(), [v.value.shape for v in views]
    votes = sum((rows != n_samples) - (columns != n_samples) for rows, columns in shapes)
    for v, way in given.items():
        in_columns = way == "columns" if way else v.value.shape[0] != n_samples
        if not way and v.value.shape == (n_samples, n_samples):  # it goes the way of most others
            if v.rows_are_samples == "unknown" and len(set(shapes)) == 1 and not _is_symmetric(v):
                raise options.refusal(f"{v} is square.", *EITHER)
            in_columns = votes > 0
        if in_columns:
            v.value, v.remarks = v.value.T, [*v.remarks, "samples in columns"]
    return n_samples


def _is_symmetric(view: Variable) -> bool:
    difference = view.value != view.value.T
    return not (difference.nnz if scipy.sparse.issparse(difference) else difference.any())

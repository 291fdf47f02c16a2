"""Text tables as variables."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from torch_mvc.datasets.files.names import (
    is_feature_heading,
    is_id_name,
    is_label_name,
    is_metadata_file,
)
from torch_mvc.datasets.files.table_cells import Cells
from torch_mvc.datasets.files.table_columns import (
    NARROW_COLUMNS,
    assign_columns,
    ignored_columns,
    verbatim_columns,
)
from torch_mvc.datasets.files.table_header import MISSING
from torch_mvc.datasets.files.table_layout import Layout, find_layout
from torch_mvc.datasets.files.variable import Options, Variable
from torch_mvc.errors import InputError

SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "grand total"}


def read_table(path: Path, options: Options) -> list[Variable]:
    """The features as one variable, and one more for each column of labels or annotations."""
    layout = find_layout(path, options)
    names = layout.names
    is_metadata = is_metadata_file(path.stem) or Path(str(options.labels)).name == path.name
    is_metadata = is_metadata and bool(layout.header)
    has_features = len(names) > 1 and layout.numeric[-1] and not is_label_name(names[-1])
    if has_features and not is_metadata:
        if options.samples == "columns":
            return [_read_sideways(path, layout, options)]
        if options.samples is None and not layout.numeric[0] and is_feature_heading(names[0]):
            raise InputError(
                f"The first column of {path} is {names[0]!r}, so its rows may be features. "
                "Say where the samples are, with samples=rows or samples=columns."
            )

    cells = Cells(path, layout, options, verbatim_columns(layout, options))
    columns = assign_columns(cells, options)
    table = Variable(path.stem, None, path, rows_are_samples="yes" if layout.header else "usually")
    if columns.id is None:
        table.empty_rows = cells.empty_rows
    else:
        cells.skip_empty_rows()
        table.ids, table.rows_are_samples = _ids(cells, columns.id), "yes"

    variables = []
    if columns.features and not is_metadata:
        headings = [names[j] for j in columns.features] if layout.header else None
        variables.append(replace(table, value=cells.numbers(columns.features), columns=headings))
    for j in sorted({*columns.labels, *columns.annotations, *columns.features * is_metadata}):
        values = cells.numbers([j]) if layout.numeric[j] else cells.text(j)
        values = values if layout.numeric[j] else np.where(np.isin(values, MISSING), "", values)
        column = replace(
            table, value=values, role="labels" if j in columns.labels else "annotation"
        )
        variables.append(
            replace(column, name=names[j]) if layout.header or len(names) > 1 else column
        )
    return variables


def _read_sideways(path: Path, layout: Layout, options: Options) -> Variable:
    """With samples in columns, the header has their ids, and the first columns the features."""
    names, ignored = layout.names, ignored_columns(layout, options)

    def names_features(j: int) -> bool:
        return j in layout.text | ignored or bool(layout.header and is_id_name(names[j]))

    headings = list(takewhile(names_features, range(len(names))))
    cells = Cells(path, layout, options, {*headings, *ignored})
    cells.skip_empty_rows()
    samples = [j for j in range(len(headings), len(names)) if j not in ignored]
    if not (layout.header and names[-1]) and cells.is_blank(samples[-1]):
        samples.pop()  # a separator at the end of each line
    table = Variable(path.stem, cells.numbers(samples).T, path, rows_are_samples="yes")
    table.ids = np.array(layout.header)[samples] if layout.header else None
    table.columns = cells.text(0).tolist() if headings else None
    names = table.columns or []
    if 1 < len(names) <= NARROW_COLUMNS and (name := next(filter(is_label_name, names), None)):
        raise InputError(f"{path} has labels in the row {name!r}. Move them to their own file.")
    return table


def _ids(cells: Cells, column: int) -> np.ndarray:
    is_text = cells.frame[column].dtype.kind not in "if"
    ids = cells.text(column) if is_text else cells.frame[column].to_numpy(int).astype(str)
    if (unnamed := cells.frame.index[ids == ""]).size:
        raise InputError(f"Data row {unnamed[0] + 1} of {cells.path} has no id.")
    if ids[-1].lower() in SUMMARY_ROWS:
        raise InputError(f"The last row of {cells.path} is {ids[-1]}, not a sample. Remove it.")
    return ids

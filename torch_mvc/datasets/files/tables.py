"""Text tables: which columns are features, and which are ids, labels or other text."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from torch_mvc.datasets.files.names import is_id_name, is_label_name, is_mask_name
from torch_mvc.datasets.files.table_cells import Cells
from torch_mvc.datasets.files.table_header import MISSING
from torch_mvc.datasets.files.table_layout import Layout, find_layout
from torch_mvc.datasets.files.variable import Choice, Options, Variable, is_binary, is_whole
from torch_mvc.errors import InputError

# In a wider table, such as word counts, "class" or "name" in the middle is just a feature.
NARROW_COLUMNS, EDGE_COLUMNS = 100, 3
SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "grand total"}


def read_table(path: Path, options: Options) -> list[Variable]:
    """The features as one variable, and one more for each column of labels or text."""
    layout = find_layout(path, options)
    if options.samples == "columns" and len(layout.names) > 1:
        return [_read_sideways(path, layout, options)]
    names, named = layout.names, _meaningful_names(layout)
    text = {j for j, numeric in enumerate(layout.numeric) if not numeric}
    ignored = {j for each in options.ignore for j in _find(layout, each)}
    id_names = {j for j in named if is_id_name(names[j]) and options.id_column is not False}
    ids = _find(layout, options.id_column)
    cells = Cells(path, layout, options, text | ignored | id_names | ids)

    ignored |= {
        j for j in range(len(names)) if not (layout.header and names[j]) and cells.is_blank(j)
    }
    labels = _find(layout, options.labels) | {
        j for j in named if is_label_name(names[j]) and (j in text or is_whole(cells.numbers([j])))
    }
    measured = {
        j for j in id_names - text if "id" not in names[j].lower() and cells.has_fractions(j)
    }
    id_names -= ignored | labels | measured  # such as a refractive "index"
    features = [j for j in range(len(names)) if j not in text | ignored | labels | id_names | ids]
    if options.id_column is None:
        ids = {j for j in (text | id_names) - ignored - labels if cells.is_unique(j)} or id_names
        if not ids and features[:2] == [0, 1] and _numbers_the_rows(cells):
            ids, features = {0}, features[1:]
    _refuse_masks(cells, named.intersection(features))

    table = Variable(path.stem, None, path, rows_are_samples="yes" if layout.header else "usually")
    if ids:
        cells.skip_empty_rows()
        # One that is called an id goes before other text, and that before pandas' row numbers.
        best = min(ids, key=lambda j: (not names[j] or "Unnamed" in names[j], j not in id_names, j))
        table.ids, table.rows_are_samples = _ids(cells, best), "yes"
    else:
        table.empty_rows = cells.empty_rows

    variables = []
    if features:
        columns = [names[j] for j in features] if layout.header else None
        variables.append(replace(table, value=cells.numbers(features), columns=columns))
    for j in sorted((labels | text) - ignored - ids - id_names):
        values = cells.text(j) if j in text else cells.numbers([j])
        values = np.where(np.isin(values, MISSING), "", values) if j in text else values
        name = names[j] if layout.header or len(names) > 1 else path.stem
        variables.append(
            replace(table, name=name, value=values, role="labels" if j in labels else "text")
        )
    return variables


def _read_sideways(path: Path, layout: Layout, options: Options) -> Variable:
    """With samples in columns, the header has their ids, and a first column names the features."""
    has_names = not layout.numeric[0] or bool(layout.header and is_id_name(layout.names[0]))
    cells = Cells(path, layout, options, [0] * has_names)
    cells.skip_empty_rows()
    samples = list(range(has_names, len(layout.names)))
    if not (layout.header and layout.names[-1]) and cells.is_blank(samples[-1]):
        samples.pop()  # a separator at the end of each line
    table = Variable(path.stem, cells.numbers(samples).T, path, rows_are_samples="yes")
    table.ids = np.array(layout.header)[samples] if layout.header else None
    table.columns = cells.text(0).tolist() if has_names else None
    if table.columns and 1 < len(table.columns) <= NARROW_COLUMNS:
        for name in filter(is_label_name, table.columns):
            raise InputError(f"{path} has labels in the row {name!r}. Move them to their own file.")
    return table


def _find(layout: Layout, choice: Choice) -> set[int]:
    """The column that a name or position stands for, if this table has it."""
    width = len(layout.names)
    if type(choice) is int:
        return {choice % width} if -width <= choice < width else set()
    return {j for j, name in enumerate(layout.header or []) if name == choice}


def _meaningful_names(layout: Layout) -> set[int]:
    """The columns whose name may give them a role. A y beside an x is a coordinate."""
    names = [name.lower() for name in layout.header or []]
    columns = list(range(len(names)))
    if len(names) > NARROW_COLUMNS:
        del columns[EDGE_COLUMNS:-EDGE_COLUMNS]
    return {j for j in columns if not (names[j][:1] == "y" and f"x{names[j][1:]}" in names)}


def _numbers_the_rows(cells: Cells) -> bool:
    """Whether the first column counts 0, 1, 2, ... Other distinct integers there are in doubt."""
    first, second = cells.numbers([0, 1])[~cells.empty_rows].T
    if len(first) < 5 or not cells.is_unique(0) or not is_whole(first):
        return False
    if first[0] in (0, 1) and (np.diff(first) == 1).all():
        return True
    if (np.diff(first) > 0).all() or not is_whole(second):
        raise InputError(
            f"The first column of {cells.path} has distinct integers, so it could be ids or a "
            "feature. Say which with id_column=0 or id_column=false."
        )
    return False


def _refuse_masks(cells: Cells, columns: set[int]) -> None:
    for j in columns:
        name = cells.layout.names[j]
        if (
            is_mask_name(name)
            and not is_mask_name(cells.path.stem)
            and is_binary(cells.numbers([j]))
        ):
            raise InputError(
                f"The column {name!r} of {cells.path} looks like a mask. If it is a feature, "
                f"rename it. If not, use ignore=[{name}], and empty the rows of missing samples."
            )


def _ids(cells: Cells, column: int) -> np.ndarray:
    is_text = cells.frame[column].dtype.kind not in "if"
    ids = cells.text(column) if is_text else cells.frame[column].to_numpy(int).astype(str)
    for row in cells.frame.index[ids == ""][:1]:
        raise InputError(f"Data row {row + 1} of {cells.path} has no id.")
    if ids[-1].lower() in SUMMARY_ROWS:
        raise InputError(f"The last row of {cells.path} is {ids[-1]}, not a sample. Remove it.")
    return ids

"""Which columns of a table are features, and which are ids, labels or annotations."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from torch_mvc.datasets.files.header import counts_up
from torch_mvc.datasets.files.names import (
    CLASS,
    DESIGN,
    LABEL,
    is_annotation_table,
    is_called,
    is_id_heading,
    stem_of,
)
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Role, Variable, is_binary, is_numeric, is_whole
from torch_mvc.tabular.cells import as_categories, as_numbers, as_text, is_measurement

# In a wider table, such as word counts, "class" or "index" in the middle is just a feature.
NARROW_COLUMNS, EDGE_COLUMNS = 100, 3
FIRST_ROWS = 100  # in which most columns of text show themselves


@dataclass
class Table:
    name: str
    file: Path
    frame: Any = None  # the rows of data, in columns that are numbered from 0
    header: list[str] | None = None
    has_index: bool = False  # the format itself marks the first column as the ids
    empty_rows: Any = None  # those of separators alone
    decimal: str = "."
    title: list[str] = field(default_factory=list)

    @staticmethod
    def of_frame(name: str, frame: Any, file: Path) -> "Table":
        index, header = frame.index, list(map(str, frame.columns))
        frame.columns = range(1, len(header) + 1)
        if has_index := bool(index.name) or index.tolist() != list(range(len(index))):
            frame.insert(0, 0, index.to_flat_index())
            header.insert(0, str(index.name or ""))
        frame.index, frame.columns = range(len(frame)), range(len(header))
        # Only a name marks an index as ids. Without one, it may be the row numbers of a subset.
        return Table(name, file, frame, header, has_index and bool(index.name))

    def __str__(self) -> str:
        return str(self.file) if self.name == stem_of(self.file) else f"{self.name} in {self.file}"

    def heading(self, column: int) -> str:
        return self.header[column] if self.header else str(column)

    def find(self, option: str, options: Options, width: int) -> set[int]:
        """The columns that an option names, or gives the position of."""

        def aliases(j: int) -> list[str | int]:
            names = [self.header[j], f"{self.name}.{self.header[j]}"] if self.header else []
            return [*names, j, j - width] if width > 1 else [*names]

        columns = range(width if options.given(option) else 0)
        return {j for j in columns if options.names(option, aliases(j))}

    def numbers(self, column: int) -> np.ndarray | None:
        """A column as numbers, or None if a cell has something else."""
        cells = self.frame[column]
        if cells.dtype.kind in "biuf":
            return cells.to_numpy(float, na_value=np.nan)
        if isinstance(cells.iloc[0], np.ndarray):  # Parquet may have an embedding in each cell
            return np.stack(cells)
        if len(cells) > FIRST_ROWS:
            _, unread = as_numbers(as_text(cells.iloc[:FIRST_ROWS]), self.decimal)
            if unread.size:
                return None
        numbers, unread = as_numbers(as_text(cells), self.decimal)
        return None if unread.size else numbers

    def values(self, column: int) -> np.ndarray:
        """A column as numbers if all its cells are, or else as categories."""
        numbers = self.numbers(column)
        return as_categories(self.frame[column]) if numbers is None else numbers


def split_columns(table: Table, options: Options) -> list[Variable]:
    """The features as one variable, and one more for each other column."""
    whole = Variable(table.name, None, table.file, parent=table.name, empty_rows=table.empty_rows)
    is_asked_for = options.is_one_file or options.names("views", whole.aliases)
    is_annotations = table.name.endswith("obs") and table.has_index
    is_annotations |= is_annotation_table(table.name) and not is_asked_for
    is_annotations |= options.names("annotations", whole.aliases)
    is_annotations |= options.labels in (table.file.name, str(table.file))

    width = table.frame.shape[1]
    coded = table.find("categorical", options, width)
    roles = _roles(table, options, coded)
    if (key := _id_column(table, roles, coded, options)) is not None:
        if table.empty_rows is not None and table.empty_rows.any():
            table.frame = table.frame[~table.empty_rows]
        roles[key], whole.empty_rows = "id", None
        whole.ids, whole.id_heading = as_text(table.frame[key]).tolist(), table.heading(key)
    if table.header or whole.ids:
        whole.rows_are_samples = "yes"
    features = [j for j in range(width) if j not in roles]
    if is_annotations and (table.header or whole.ids):
        roles.update(dict.fromkeys(features, "annotation"))
        features = []
    texts = [j for j in roles if roles[j] == "annotation"]
    if not table.header and features and texts == [features[-1] + 1] and options.labels is None:
        roles[texts[0]] = "labels" if not options.annotations else "annotation"  # as UCI has them

    variables = [_features(table, whole, features, coded, options)] if features else []
    for j, role in sorted(roles.items()):
        is_text_id = role == "id" and table.numbers(j) is None  # no spellings to merge
        value = np.array(whole.ids, str) if is_text_id else table.values(j)
        if role == "annotation" and value.ndim == 2:
            role = "view"
        elif role == "annotation" and features and not is_numeric(value):
            _refuse_stray_text(table, j, options)
        if role != "unused" or (table.header and table.header[j]):
            name = table.heading(j) if table.header else f"column {j}" if width > 1 else table.name
            variables.append(replace(whole, name=name or "row names", value=value, role=role))
    if variables and table.title:
        variables[0].remarks = [f"below the title {table.title[0][:40]!r}"]
    return variables


def _roles(table: Table, options: Options, coded: set[int]) -> dict[int, Role]:
    """The role of each column that is no feature. Any ids are still annotations."""
    frame, width = table.frame, table.frame.shape[1]
    named = list(range(len(table.header or [])))
    if width > NARROW_COLUMNS:
        del named[EDGE_COLUMNS:-EDGE_COLUMNS]
    has_x = "x" in [table.heading(j).lower() for j in named]

    roles: dict[int, Role] = {}
    for j, kind in enumerate(frame.dtypes):
        if kind.kind not in "biuf" and ((value := table.numbers(j)) is None or value.ndim > 1):
            roles[j] = "annotation"
    for j in named:
        name, value = table.heading(j).rpartition(":")[2], table.numbers(j)
        if (value is not None and not is_whole(value)) or (has_x and name.lower() == "y"):
            continue  # a refractive index, or a coordinate
        if is_called(LABEL, name) or (is_called("label .+", name) and is_binary(table.values(j))):
            roles[j] = "labels" if type(options.labels) is not int else "annotation"
        elif is_called(f"{CLASS}|{DESIGN}", name) or is_id_heading(name, j):
            roles[j] = "annotation"
    for j in {0, width - 1} if width > 1 else ():  # a separator at either end of each line
        if not (table.header and table.header[j]) and not any(as_text(frame[j])):
            roles[j] = "unused"

    roles = {j: role for j, role in roles.items() if j not in coded}
    # A position stands for the labels only in the tables where that column can be classes.
    for j in table.find("labels", options, width):
        if isinstance(options.labels, str) or is_whole(table.values(j)):
            roles[j] = "labels"
    roles |= dict.fromkeys(table.find("annotations", options, width), "annotation")
    return roles | dict.fromkeys(table.find("ignore", options, width), "unused")


def _id_column(
    table: Table, roles: dict[int, Role], coded: set[int], options: Options
) -> int | None:
    width = table.frame.shape[1]
    if chosen := table.find("id_column", options, width):
        return min(chosen) if width > 1 else None
    if options.id_column is False or width == 1:
        return None
    if table.has_index:
        return 0
    kept = table.find("annotations", options, width)
    free = [j for j in sorted(roles) if roles[j] == "annotation" and j not in kept]
    cells = {
        j: [c for c in as_text(table.frame[j]).tolist() if c] for j in free if _is_flat(table, j)
    }
    distinct = [j for j in cells if len(set(cells[j])) > 0.75 * len(cells[j])]
    called = [j for j in cells if table.header and is_id_heading(table.header[j], j)]
    numbering = [j for j in called if is_called(r"|index|unnamed.*", table.heading(j))]
    named = [j for j in called if j not in numbering]
    text = [j for j in distinct if not is_measurement(cells[j]) or (j == 0 and j not in called)]
    # Ids that repeat are chosen before row numbers, so that the repeats are reported.
    for candidates in ([j for j in named if j in distinct], text, named, numbering):
        if candidates:
            return candidates[0]
    first = as_text(table.frame[0]).tolist()
    if 0 not in {*roles, *coded} and len(first) >= 5 and counts_up(first):
        cause = f"The first column of {table} counts the rows, so it could be ids or a feature."
        raise options.refusal(cause, "id_column=0", "id_column=false")
    return None


def _is_flat(table: Table, column: int) -> bool:
    return not isinstance(table.frame[column].iloc[0], np.ndarray)


def _features(
    table: Table, whole: Variable, columns: list[int], coded: set[int], options: Options
) -> Variable:
    frame = table.frame[columns].copy(deep=False)
    variable = replace(whole, categories={}, is_table=True)
    for position, (j, kind) in enumerate(zip(columns, frame.dtypes, strict=True)):
        if j in coded:
            names, codes = np.unique(as_categories(frame[j]), return_inverse=True)
            frame[j] = np.where(names[codes] == "", np.nan, codes)
            variable.categories[position] = names.tolist()
        elif not isinstance(kind, np.dtype) or kind.kind not in "biuf":
            frame[j] = table.values(j)
    matrix = frame.to_numpy(np.result_type(np.float32, *set(frame.dtypes)))
    variable.value = matrix if matrix.flags.writeable else matrix.copy("K")  # pandas 3 protects it
    if table.header and not counts_up(table.header[columns[0] :][:3]):
        variable.columns = [table.header[j] for j in columns]
    return variable


def _refuse_stray_text(table: Table, column: int, options: Options) -> None:
    """A column of numbers does not become an annotation by a slip in one of its cells."""
    name, texts = table.heading(column), as_text(table.frame[column])
    is_kept = column in table.find("annotations", options, table.frame.shape[1])
    if is_kept or is_id_heading(name, column) or not is_measurement(texts):
        return
    row = as_numbers(texts, table.decimal)[1][0]
    cause = (
        f"{table} has {str(texts[row])!r} in data row {table.frame.index[row] + 1}, "
        f"column {name!r}. That is no number with the decimal mark {table.decimal!r}."
    )
    raise options.refusal(cause, f"annotations=[{name}]", f"categorical=[{name}]")

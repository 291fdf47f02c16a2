"""Which columns of a table are features, and which are ids, labels or other annotations."""

from dataclasses import dataclass

import numpy as np

from torch_mvc.datasets.files.names import (
    is_annotation_name,
    is_id_name,
    is_label_name,
    is_mask_name,
)
from torch_mvc.datasets.files.table_cells import Cells
from torch_mvc.datasets.files.table_layout import Layout
from torch_mvc.datasets.files.variable import Choice, Options, is_binary, is_discrete, is_whole
from torch_mvc.errors import InputError

# In a wider table, such as word counts, "class" or "name" in the middle is just a feature.
NARROW_COLUMNS, EDGE_COLUMNS = 100, 3


@dataclass(frozen=True)
class Columns:
    id: int | None
    labels: set[int]
    annotations: set[int]
    features: list[int]


def verbatim_columns(layout: Layout, options: Options) -> set[int]:
    """Those that are to be read as text."""
    chosen = _find(layout, options.id_column) if len(layout.names) > 1 else set()
    return layout.text | chosen | ignored_columns(layout, options) | _called_ids(layout, options)


def ignored_columns(layout: Layout, options: Options) -> set[int]:
    found = {each: _find(layout, each) for each in options.ignore}
    options.ignored.update(each for each in found if found[each])
    return {j for columns in found.values() for j in columns}


def assign_columns(cells: Cells, options: Options) -> Columns:
    layout, names = cells.layout, cells.layout.names
    free = set(range(len(names))) - ignored_columns(layout, options)
    free -= {j for j in free if not (layout.header and names[j]) and cells.is_blank(j)}
    named = _meaningful_names(layout) & free

    def could_be_classes(j: int) -> bool:
        return j in layout.text or is_whole(cells.numbers([j]))

    # A position stands for the labels only in the tables where that column can be classes.
    by_name = isinstance(options.labels, str)
    labels = {j for j in _find(layout, options.labels) & free if by_name or could_be_classes(j)}
    labels |= {j for j in named if is_label_name(names[j]) and could_be_classes(j)}
    ids = _id_columns(cells, options, free - labels)
    free -= labels | set(ids)
    annotations = layout.text & free
    annotations |= {j for j in named & free if is_annotation_name(names[j]) and could_be_classes(j)}
    for j in named & free - annotations:
        if (
            is_mask_name(names[j])
            and not is_mask_name(cells.path.stem)
            and is_binary(cells.numbers([j]))
        ):
            raise InputError(
                f"The column {names[j]!r} of {cells.path} looks like a mask. If it is a feature, "
                f"rename it. If not, use ignore=[{names[j]}], and empty any missing rows."
            )
    return Columns(next(iter(ids), None), labels, annotations, sorted(free - annotations))


def _id_columns(cells: Cells, options: Options, free: set[int]) -> list[int]:
    """All that name the samples, the one to align by first."""
    layout, names = cells.layout, cells.layout.names
    if options.id_column is False or len(names) == 1:
        return []
    ids = _called_ids(layout, options) & free
    # A refractive "index" is a feature.
    ids -= {j for j in ids - layout.text if "id" not in names[j].lower() and cells.has_fractions(j)}
    ids |= {j for j in layout.text & free if cells.is_unique(j)}
    edges = {*sorted(free - ids)[:1], *sorted(free - ids)[-1:]} - layout.text
    ids |= {
        j for j in edges if names[j].lower().endswith("id") and _has_distinct_integers(cells, j)
    }
    if chosen := _find(layout, options.id_column):
        return [*chosen, *ids - chosen]
    if not ids and {0, 1} <= free - layout.text and _has_distinct_integers(cells, 0):
        first, second = cells.numbers([0, 1])[~cells.empty_rows].T
        if len(first) >= 5 and _numbers_the_rows(cells, 0):
            return [0]
        stands_out = not is_whole(second) or (len(first) >= 10 and is_discrete(second))
        if len(first) >= 5 and (stands_out or (np.diff(first) > 0).all()):
            raise InputError(
                f"The first column of {cells.path} has distinct integers, so it could be ids or a "
                "feature. Say which with id_column=0 or id_column=false."
            )

    def rank(j: int) -> tuple[bool, ...]:
        is_unnamed = not names[j] or "Unnamed" in names[j]
        return (
            not cells.is_unique(j),
            _numbers_the_rows(cells, j),
            is_unnamed,
            not is_id_name(names[j]),
        )

    return sorted(sorted(ids), key=rank)


def _called_ids(layout: Layout, options: Options) -> set[int]:
    named = set() if options.id_column is False else _meaningful_names(layout)
    return {j for j in named if is_id_name(layout.names[j])}


def _has_distinct_integers(cells: Cells, column: int) -> bool:
    return cells.is_unique(column) and is_whole(cells.numbers([column]))


def _numbers_the_rows(cells: Cells, column: int) -> bool:
    values = cells.filled(column).astype(str).str.removesuffix(".0").tolist()
    return values in ([str(row + first) for row in range(len(values))] for first in (0, 1))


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

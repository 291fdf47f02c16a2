"""Bringing the rows of several tables into line, by their ids or around their empty rows."""

from collections import Counter

import numpy as np
from scipy.sparse import issparse

from torch_mvc.datasets.files.names import is_id_name
from torch_mvc.datasets.files.variable import (
    Options,
    Variable,
    composed,
    is_numeric,
    is_vector,
    to_dense,
    with_nan_rows,
)
from torch_mvc.errors import InputError


def settle_empty_rows_(variables: list[Variable], options: Options) -> None:
    """A row of separators alone is spacing or a missing sample, whichever gives equal lengths."""
    tables = {v.file: v.empty_rows for v in variables if v.empty_rows is not None}
    if not any(rows.any() for rows in tables.values()):
        return
    others = [part.shape for v in variables if v.empty_rows is None for part in v.parts]

    def agree(lengths: set[int]) -> bool:
        return len(lengths) == 1 and (not others or any(lengths <= set(shape) for shape in others))

    choice = options.empty_rows
    if choice is None:
        can_skip = agree({int((~rows).sum()) for rows in tables.values()})
        can_keep = agree({len(rows) for rows in tables.values()})
        can_keep = can_keep and (bool(others) or not np.all(list(tables.values()), 0).any())
        if can_skip and can_keep:
            raise InputError(
                "Each table has as many empty rows, but in other places. Say whether they are "
                "missing samples or spacing, with empty_rows=missing or empty_rows=skip."
            )
        choice = "missing" if can_keep else "skip"
    for variable in variables:
        if variable.empty_rows is not None and choice == "skip":
            variable.value = variable.value[~variable.empty_rows]


def attach_ids_(
    variables: list[Variable], others: list[Variable], options: Options
) -> list[Variable]:
    """Give `variables` the ids that a vector among `others` has for them. Returns those vectors.

    They hold for the variable they are named after, or else their file, or else all files.
    """
    used = []
    for vector in others:
        choice = options.id_column
        is_named = is_id_name(vector.name) if choice is None else vector.answers_to(choice)
        if not is_named or vector.ids is not None or not is_vector(vector.value):
            continue
        ids = np.array(_comparable(to_dense(vector.value).ravel()))
        own = [v for v in variables if v.file == vector.file] or variables
        own = [v for v in own if vector.name.startswith(f"{v.name}_")] or own  # as in rna_ids
        own = [v for v in own if v.ids is None and all(len(ids) in part.shape for part in v.parts)]
        if own and len(set(ids)) == len(ids):
            used.append(vector)
            for variable in own:
                variable.ids = ids
    return used


def align_by_id_(views: list[Variable], others: list[Variable]) -> np.ndarray | None:
    """Give every variable with ids a row for each id of the views, in order of first appearance.

    An absent id becomes a row of NaN, or empty text. Returns the ids.
    """
    lists = [(v, _comparable(v.ids)) for v in [*views, *others] if v.ids is not None]
    if not lists:
        return None
    first, ids = lists[0]
    if all(own == ids or _both_number_the_rows(own, ids) for _, own in lists):
        return first.ids
    for variable in views:
        if variable.ids is None:
            raise InputError(
                f"{variable} has no ids, and the other files differ in theirs, so the order of its "
                "rows is unknown. Name its ids with id_column=."
            )
    for variable, own in lists:
        ((repeated, count),) = Counter(own).most_common(1)
        if count > 1:
            raise InputError(f"{variable.file.name} has the id {repeated!r} {count} times.")
        rest = {each for v, their in lists if v.ids is not variable.ids for each in their}
        if rest.isdisjoint(own):
            raise InputError(
                f"The ids in {variable.file.name}, such as {own[0]!r}, occur in no other file. "
                "Name the right column with id_column=, or use samples=columns for features."
            )
    ids = list(dict.fromkeys(each for v, own in lists if v in views for each in own))
    if any(v.ids is None for v in others):
        raise InputError(
            f"{next(v for v in others if v.ids is None)} has no ids, and the views differ in "
            "theirs, so the order of its rows is unknown. Add an id column, or use labels=false."
        )
    aligned = np.array(ids)
    for variable, own in lists:
        row_of = {each: row for row, each in enumerate(own)}
        rows = np.array([row_of.get(each, -1) for each in ids])
        value = variable.parts[0] if variable.parts[0].shape[0] == len(own) else variable.parts[0].T
        value = (value.tocsr() if issparse(value) else value)[rows]
        if is_numeric(value):
            value = with_nan_rows(value, rows < 0)
        else:
            value[rows < 0] = ""
        variable.value, variable.ids, variable.rows_are_samples = value, aligned, "yes"
    return aligned


def _comparable(ids: np.ndarray) -> list[str]:
    """Ids as text, in which 100 and 100.0 are the same."""
    return [each.removesuffix(".0") for each in composed(ids)]


def _both_number_the_rows(first: list[str], second: list[str]) -> bool:
    """pandas counts rows from 0 and R from 1."""
    counts = [str(number) for number in range(len(first) + 1)]
    return all(ids in (counts[:-1], counts[1:]) for ids in (first, second))

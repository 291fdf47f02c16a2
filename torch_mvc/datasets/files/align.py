"""Bringing the rows of several files into line, by their ids or around their empty rows."""

import re

import numpy as np

from torch_mvc.datasets.files.header import counts_up
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Variable, shapes_of, to_dense
from torch_mvc.errors import InputError
from torch_mvc.tabular.cells import as_text
from torch_mvc.tabular.ids import MIN_OVERLAP, check_match, check_unique, join_ids, take_rows

SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "grand total"}


def settle_empty_rows_(variables: list[Variable], options: Options) -> None:
    """A row of separators alone is spacing or a missing sample, whichever gives equal lengths."""
    tables = [v.empty_rows for v in variables if v.empty_rows is not None]
    if not any(rows.any() for rows in tables):
        return
    choice, others = options.empty_rows, [v.value.shape for v in variables if v.empty_rows is None]

    def agree(lengths: set[int]) -> bool:
        return len(lengths) == 1 and (not others or any(lengths <= set(shape) for shape in others))

    if choice is None and agree(set(map(len, tables))) and (others or not np.all(tables, 0).any()):
        if agree({int((~rows).sum()) for rows in tables}):
            cause = "Each table has as many empty rows, but in other places."
            raise options.refusal(cause, "empty_rows=missing", "empty_rows=skip")
        choice = "missing"
    for v in variables:
        if v.empty_rows is not None and choice != "missing":
            v.value = v.value[~v.empty_rows]


def attach_ids_(variables: list[Variable], options: Options) -> None:
    """A vector of ids holds for the variable that it is named after, or its file, or all files."""
    for vector in (v for v in variables if v.role == "id" and v.ids is None):
        ids = as_text(to_dense(vector.value)).tolist()
        free = [
            v for v in variables if v.ids is None and v.role in ("view", "labels", "annotation")
        ]
        own = [v for v in free if v.file == vector.file] or free
        named = (vector.name, vector.parent)
        own = [v for v in own if any(n.startswith(f"{v.name}_") for n in named)] or own
        views = [v for v in own if v.role == "view"]
        if not own or any(len(ids) not in v.value.shape for v in views):
            if views and views[0].file != vector.file:
                cause = f"{vector} has {len(ids)} ids, but {shapes_of(views)}."
                raise options.refusal(cause, "header=...", f"ignore=[{vector.name}]")
            vector.role, own = "unused", []
        for v in (v for v in own if len(ids) in v.value.shape):
            in_columns = options.samples_of(v.aliases) == "columns" and v.value.shape[-1] == len(
                ids
            )
            if in_columns or v.value.shape[0] != len(ids):
                v.value, v.remarks = v.value.T, [*v.remarks, "samples in columns"]
            v.ids, v.rows_are_samples = ids, "yes"


def clean_ids(ids: list[str], options: Options) -> list[str]:
    """Ids in which 100 and 100.0 are the same, rewritten by `id_pattern` where it matches."""
    ids = [each[:-2] if each.endswith(".0") and each[:-2].isdecimal() else each for each in ids]
    if options.id_pattern is None:
        return ids

    def rewritten(text: str) -> str:
        matches = re.finditer(str(options.id_pattern), text)
        return "-".join(part for m in matches for part in m.groups() or [m[0]] if part) or text

    return list(map(rewritten, ids))


def join_(variables: list[Variable], options: Options) -> list[str] | None:
    """Give each variable with ids a row for each id of the views, and return those ids."""
    keyed = [v for v in variables if v.ids is not None]
    # The columns of a table share one list of ids, which is cleaned and checked once.
    tables = {id(v.ids): v for v in reversed(keyed)}
    lists = {v: _checked_ids(v, options) for v in keyed if tables[id(v.ids)] is v}
    if not lists:
        return None
    _refuse_rival_ids(list(lists), variables, options)
    leaders = {str(v): ids for v, ids in lists.items() if v.role == "view"}
    leaders = leaders or {str(v): ids for v, ids in lists.items()}
    least = MIN_OVERLAP if options.min_overlap is None else options.min_overlap
    try:
        joined = list(map(str, join_ids(leaders, least)))
        for v in lists:
            if str(v) not in leaders:
                check_match(v.file.name, lists[v], next(iter(leaders)), joined, least)
    except InputError as error:
        ways = ["id_pattern=...", "id_column=...", "samples=columns"]
        ways += ["min_overlap=0"] * bool(re.search(r"have \d+ in common", str(error)))
        raise options.refusal(str(error), *ways) from error

    for v in variables:
        if v.ids is not None:
            v.value = take_rows(v.value, lists[tables[id(v.ids)]], joined)
        elif any(ids != joined for ids in leaders.values()):
            if v.role != "annotation":
                cause = f"{v} has no ids, and the others differ in theirs, so its order is unknown."
                raise options.refusal(cause, "id_column=...", f"ignore=[{v.name}]")
            v.role = "unused"
        elif v.role == "view":
            v.remarks = [*v.remarks, "no ids, so matched by position"]
    for v, ids in lists.items():
        if extra := len(set(ids) - set(joined)):
            v.remarks = [*v.remarks, f"less {extra} rows that no view has"]
    return joined


def _checked_ids(table: Variable, options: Options) -> list[str]:
    ids, name = clean_ids(table.ids or [], options), table.file.name
    if "" in ids:
        raise InputError(f"Data row {ids.index('') + 1} of {name} has no id.")
    if ids[-1].lower() in SUMMARY_ROWS:
        raise InputError(f"The last row of {name} is {ids[-1]}, not a sample. Remove it.")
    try:
        check_unique(name, ids)
    except InputError as error:
        if options.id_pattern and len(set(table.ids or [])) == len(ids):
            raise InputError(f"{error} They differ only in what id_pattern leaves out.") from error
        raise options.refusal(str(error), "id_column=...", "id_column=false") from error
    return ids


def _refuse_rival_ids(tables: list[Variable], variables: list[Variable], options: Options) -> None:
    """Two cases in which equal ids would join rows that do not belong together."""
    if options.id_column is not None:
        return
    numbered = {v.ids[0]: v for v in tables if v.id_heading == "" and v.ids and counts_up(v.ids)}
    if len(numbered) > 1 and len(numbered["0"].value) == len(numbered["1"].value):
        cause = f"{numbered['0']} numbers its rows from 0, and {numbered['1']} from 1."
        raise options.refusal(cause, "id_column=false", "id_column=0")
    headings = {v.id_heading for v in tables}
    for v in variables:
        if v.id_heading is not None and v.name != v.id_heading and v.name in headings:
            cause = f"The ids of {v.file.name} could be {v.id_heading!r} or {v.name!r}."
            raise options.refusal(cause, f"id_column={v.name}")

"""`load_views`: a user's files as a Dataset."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch_mvc.datasets.dataset import Dataset, select_views
from torch_mvc.datasets.files.assemble import assemble
from torch_mvc.datasets.files.options import Choice, Options
from torch_mvc.datasets.files.sources import list_files, read_files
from torch_mvc.errors import InputError, check_choice, check_number

PathLike = str | os.PathLike[str]
Names = Sequence[str | int] | str | None
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
DECIMAL_MARKS = {"comma": ",", "point": "."}


def load_views(
    path: PathLike | Sequence[PathLike],
    *,
    views: Names = None,
    labels: Choice | PathLike = None,
    annotations: Names = None,
    categorical: Names = None,
    ignore: Names = None,
    samples: str | Mapping[str, str] | None = None,
    id_column: Choice = None,
    id_pattern: str | None = None,
    min_overlap: float | None = None,
    present: Choice = None,
    missing: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    empty_rows: str | None = None,
    encoding: str = "utf-8-sig",
    verbose: bool = True,
) -> Dataset:
    """Read a file, a list of files or a folder. docs/own-data.md has the formats and the rules.

    What the rules settle needs no option. Otherwise the error names the one to give.

    views: the variables, sheets or files that are the views; or positions among those found.
    labels: the variable, column or file with the true classes, or False for none.
    annotations: variables, columns or files to keep beside the views.
    categorical: columns whose values are categories, to use as features.
    ignore: variables, columns or files to leave out.
    samples: "rows" or "columns", or a dict that says so for some of the files or variables.
    id_column: the column, by name or position, that tables are joined by; or False for none.
    id_pattern: a regular expression. Each id becomes what it matches, with "-" between the parts.
    min_overlap: the least share of its ids that a table must have in common. By default 0.25.
    present, missing: the variable whose 1s mark the present, or the missing. present=False: none.
    header, separator, decimal, encoding: for text tables. decimal is "point" or "comma".
    empty_rows: whether a table's empty rows are "missing" samples, or spacing to "skip".
    verbose: print what was read.
    """
    paths = [Path(each).expanduser() for each in _as_list("path", path, str, os.PathLike)]
    if not paths:
        raise InputError("Give the path of a file or folder; on the command line, dataset.path=...")
    for way in samples.values() if isinstance(samples, Mapping) else [samples]:
        check_choice("samples", way, None, "rows", "columns")
    check_choice("header", header, None, True, False)
    check_choice("separator", separator, None, *SEPARATORS, *SEPARATORS.values())
    check_choice("decimal", decimal, None, *DECIMAL_MARKS, *DECIMAL_MARKS.values())
    check_choice("empty_rows", empty_rows, None, "missing", "skip")
    check_number("min_overlap", min_overlap or 0)
    try:
        re.compile("" if id_pattern is None else id_pattern)
    except (re.error, TypeError) as error:
        raise InputError(f"id_pattern is no regular expression: {error}.") from error
    chosen = _as_list("views", views, str, int)
    names = [each for each in chosen if isinstance(each, str)]
    if 0 < len(names) < len(chosen):
        raise InputError(f"views must be all names or all positions, not {views!r}.")

    labels = os.fspath(labels) if isinstance(labels, os.PathLike) else labels
    files = list_files(paths, labels)
    options = Options(
        views=names,
        labels=labels,
        annotations=_as_list("annotations", annotations, str, int),
        categorical=_as_list("categorical", categorical, str, int),
        ignore=_as_list("ignore", ignore, str, int),
        samples=samples,
        id_column=id_column,
        id_pattern=id_pattern,
        min_overlap=min_overlap,
        present=present,
        missing=missing,
        header=header,
        separator=SEPARATORS.get(separator or "", separator),
        decimal=DECIMAL_MARKS.get(decimal or "", decimal),
        empty_rows=empty_rows,
        encoding=encoding,
        is_one_file=len(files.data) == 1,
    )
    title = ", ".join(each.resolve().name for each in paths)
    data = assemble(title, read_files(files, options), options)
    data = select_views(data, None if names else chosen or None)
    if verbose:
        print(data.summary())
    return data


def _as_list(name: str, value: Any, *kinds: type) -> list[Any]:
    values = [] if value is None else [value] if isinstance(value, kinds) else value
    is_list = isinstance(values, Sequence) and all(isinstance(each, kinds) for each in values)
    if not is_list or isinstance(value, bool):
        raise InputError(f"{name} must be a name or a list of names, not {value!r}.")
    return list(values)

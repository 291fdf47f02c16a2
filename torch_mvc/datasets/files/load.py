"""`load_views`: a user's files as a Dataset."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch_mvc.datasets.dataset import Dataset, select_views
from torch_mvc.datasets.files.assemble import assemble
from torch_mvc.datasets.files.roles import find
from torch_mvc.datasets.files.sources import READERS, read_path
from torch_mvc.datasets.files.variable import Choice, Options
from torch_mvc.errors import InputError, check_choice

PathLike = str | os.PathLike[str]
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
DECIMAL_MARKS = {"comma": ",", "point": "."}


def load_views(
    path: PathLike | Sequence[PathLike],
    *,
    views: Sequence[str | int] | str | None = None,
    labels: Choice | PathLike = None,
    samples: str | None = None,
    id_column: Choice = None,
    present: Choice = None,
    missing: str | None = None,
    ignore: Sequence[str | int] | str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    empty_rows: str | None = None,
    encoding: str = "utf-8-sig",
    verbose: bool = True,
) -> Dataset:
    """Read a file, a list of files or a folder: .mat, .npz, .npy, .mtx, .csv, .tsv, .txt, images.

    What the shapes and names settle needs no option. Otherwise the error names the one to give.

    views: the variables or files that are the views, by name; or positions among those found.
    labels: the variable, column or file with the true classes, or False for none.
    samples: "rows" or "columns".
    id_column: the column, by name or position, that tables are aligned by; or False for none.
    present, missing: the variable whose 1s mark the present, or the missing. present=False: none.
    ignore: variables, columns or files to leave out.
    header, separator, decimal, encoding: for tables. decimal is "point" or "comma".
    empty_rows: whether a table's empty rows are "missing" samples, or spacing to "skip".
    verbose: print what was read.
    """
    paths = [Path(each).expanduser() for each in _as_list("path", path, str, os.PathLike)]
    if not paths:
        raise InputError("Give the path of a file or folder; on the command line, dataset.path=...")
    labels = os.fspath(labels) if isinstance(labels, os.PathLike) else labels
    check_choice("samples", samples, None, "rows", "columns")
    check_choice("header", header, None, True, False)
    check_choice("separator", separator, None, *SEPARATORS, *SEPARATORS.values())
    check_choice("decimal", decimal, None, *DECIMAL_MARKS, *DECIMAL_MARKS.values())
    check_choice("empty_rows", empty_rows, None, "missing", "skip")
    chosen, ignored = _as_list("views", views, str, int), _as_list("ignore", ignore, str, int)
    separator = SEPARATORS.get(separator or "", separator)
    decimal = DECIMAL_MARKS.get(decimal or "", decimal)
    tables = header, separator, decimal, empty_rows, encoding
    options = Options(labels, samples, id_column, present, missing, ignored, *tables)

    unread: list[str] = []
    variables = [variable for each in paths for variable in read_path(each, options, unread)]
    is_file = isinstance(labels, str) and Path(labels).suffix.lower() in READERS
    if is_file and not any(variable.answers_to(labels) for variable in variables):
        variables += read_path(Path(str(labels)), options, unread)
    for name in set(ignored) - options.ignored:
        find(variables, name, "ignore")
    variables = [v for v in variables if not any(map(v.answers_to, ignored))]
    names = [each for each in chosen if isinstance(each, str)]
    if 0 < len(names) < len(chosen):
        raise InputError(f"views must be all names or all positions, not {views!r}.")
    title = ", ".join(each.resolve().name for each in paths)
    data = assemble(title, variables, names, options, unread)
    data = select_views(data, None if names else chosen or None)
    if verbose:
        print(data.summary())
    return data


def _as_list(name: str, value: Any, *kinds: type) -> list[Any]:
    values = [] if value is None else [value] if isinstance(value, kinds) else value
    if not isinstance(values, Sequence) or not all(isinstance(each, kinds) for each in values):
        raise InputError(f"{name} must be a name or a list of names, not {value!r}.")
    return list(values)

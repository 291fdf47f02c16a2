"""Text tables, plain or compressed, parsed by pandas."""

import bz2
import gzip
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from torch_mvc.datasets.files.columns import Table, split_columns
from torch_mvc.datasets.files.layout import find_layout, refuse_short_lines
from torch_mvc.datasets.files.names import is_id_heading, stem_of
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Variable
from torch_mvc.errors import InputError
from torch_mvc.tabular.cells import NO_NUMBER

OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": lambda path, _, encoding: zipfile.Path(path, path.stem).open(encoding=encoding),
}


def read_text(path: Path, options: Options) -> list[Variable]:
    opener = partial(OPENERS.get(path.suffix.lower(), open), path, "rt", encoding=options.encoding)
    return split_columns(parse_table(stem_of(path), opener, path, options), options)


def parse_table(name: str, opener: Callable[[], Any], path: Path, options: Options) -> Table:
    table = Table(name, path)
    with opener() as file:
        layout = find_layout(file, str(table), options)
    table.header, table.decimal, table.title = layout.header, layout.decimal, layout.title
    columns = range(layout.width)

    def read(verbatim: Collection[int]) -> Any:
        with opener() as file, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # cells would be dropped
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # a later error names the cell
            for _ in range(layout.skipped):
                file.readline()
            try:
                return pd.read_csv(
                    file,
                    sep=r"\s+" if layout.separator == " " else layout.separator,
                    names=columns,
                    index_col=False,
                    skipinitialspace=True,
                    converters=dict.fromkeys(verbatim, str.strip),
                    na_values={j: NO_NUMBER for j in columns if j not in verbatim},
                    keep_default_na=False,
                    decimal=layout.decimal,
                    thousands=layout.thousands,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                cause = str(error).rpartition("error: ")[2].strip()
                cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + layout.skipped), cause)
                raise InputError(f"Cannot read {table}: {cause}") from error

    # Ids and categories are kept as text, so that 007, NA and - stay as they are.
    verbatim = layout.text | {j for j, h in enumerate(layout.header or []) if is_id_heading(h, j)}
    verbatim |= table.find("id_column", options, layout.width)
    table.frame = read(verbatim)
    if table.frame[layout.last].isna().any() or table.frame[layout.last].eq("").any():
        with opener() as file:
            refuse_short_lines(file, layout, str(table))
    table.empty_rows = (table.frame.isna().to_numpy() | table.frame.columns.isin(verbatim)).all(1)
    if table.empty_rows.any():  # a row that says NaN is a missing sample, and not an empty row
        table.empty_rows &= read(columns).eq("").to_numpy().all(1)
    if table.empty_rows.all():
        raise InputError(f"{table} has no rows of data.")
    return table

"""Excel workbooks and Parquet files."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from torch_mvc.datasets.files.columns import Table, split_columns
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.text import parse_table
from torch_mvc.datasets.files.variable import Variable, unused


def read_workbook(path: Path, options: Options) -> list[Variable]:
    """Each sheet is a table. It is laid out as freely as a text file, and so is read as one."""
    variables = []
    with pd.ExcelFile(path, engine="openpyxl") as workbook:
        is_alone = options.is_one_file and len(workbook.sheet_names) == 1
        options = replace(options, separator="\t", is_one_file=is_alone)
        for name, sheet in zip(workbook.sheet_names, workbook.book.worksheets, strict=True):
            cells = pd.DataFrame()
            if sheet.sheet_state == "visible" and not options.names("ignore", [name]):
                cells = pd.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
            if cells.empty:
                variables.append(unused(name, path))
                continue
            text = cells.loc[:, cells.ne("").any()].to_csv(sep="\t", header=False, index=False)
            title = path.stem if len(workbook.sheet_names) == 1 else name
            table = parse_table(title, partial(io.StringIO, text), path, options)
            variables += split_columns(table, options)
    return variables


def read_parquet(path: Path, options: Options) -> list[Variable]:
    frame = pd.read_parquet(path, engine="pyarrow")
    return split_columns(Table.of_frame(path.stem, frame, path), options)

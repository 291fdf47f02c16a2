"""A table's cells, read by pandas."""

import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torch_mvc.datasets.files.table_header import MISSING
from torch_mvc.datasets.files.table_layout import Layout
from torch_mvc.datasets.files.variable import Options
from torch_mvc.errors import InputError


class Cells:
    """frame: the rows of data, in numbered columns. empty_rows: those of separators alone."""

    def __init__(
        self, path: Path, layout: Layout, options: Options, verbatim: Collection[int]
    ) -> None:
        """verbatim: the columns to keep as text, so that an id such as 007 or NA stays as it is."""
        self.path, self.layout, self._options = path, layout, options
        self.frame = self._read(verbatim)
        self.empty_rows = (self.frame.isna().to_numpy() | self.frame.columns.isin(verbatim)).all(1)
        if self.empty_rows.any():  # a row that says NaN is a missing sample, and not an empty row
            self.empty_rows &= self._read(self.frame.columns).eq("").to_numpy().all(1)
        if self.empty_rows.all():
            raise InputError(f"{path} has no rows of data.")

    def skip_empty_rows(self) -> None:
        self.frame = self.frame[~self.empty_rows]
        self.empty_rows = np.zeros(len(self.frame), bool)

    def numbers(self, columns: list[int]) -> np.ndarray:
        frame = self.frame[columns]
        for j in frame.select_dtypes(exclude=["number", "bool"]):
            frame = frame.copy(deep=False)
            frame[j] = self._converted(j)
        return frame.to_numpy(np.float64, copy=True)

    def text(self, column: int) -> np.ndarray:
        return self.frame[column].to_numpy(str)

    def filled(self, column: int) -> Any:
        """A column without the table's empty rows."""
        return self.frame[column][~self.empty_rows]

    def is_blank(self, column: int) -> bool:
        return bool((self.frame[column].isna() | self.frame[column].eq("")).all())

    def has_fractions(self, column: int) -> bool:
        """Of a column that was kept as text."""
        return bool(self.frame[column].str.fullmatch(r"-?\d*[.,]0*[1-9]\d*").any())

    def is_unique(self, column: int) -> bool:
        return self.filled(column).is_unique and not self.filled(column).eq("").any()

    def _read(self, verbatim: Collection[int]) -> Any:
        layout, options = self.layout, self._options
        columns = range(len(layout.numeric))
        with self.path.open(encoding=options.encoding) as file, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # cells would be dropped
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `numbers` names the cell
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
                    na_values={j: MISSING for j in columns if j not in verbatim},
                    keep_default_na=False,
                    decimal=layout.decimal,
                    thousands=layout.thousands,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                cause = str(error).rpartition("error: ")[2].strip()
                cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + layout.skipped), cause)
                raise InputError(f"Cannot read {self.path}: {cause}") from error

    def _converted(self, column: int) -> Any:
        """A column that pandas left as text: numbers with spaces, TRUE and FALSE, or a mistake."""
        given = self.frame[column]
        cells = given.astype(str).str.strip().mask(given.isna())
        cells = cells.mask(cells.isin(MISSING)).str.lower().replace({"true": "1", "false": "0"})
        if self.layout.decimal == ",":
            cells = cells.str.translate(str.maketrans(",.", ".,"))
        numbers = pd.to_numeric(cells, errors="coerce")
        if (unread := given.index[numbers.isna() & cells.notna()]).size:
            row = unread[0]
            raise InputError(
                f"{self.path} has {given[row]!r} in data row {row + 1}, column "
                f"{self.layout.names[column]!r}. "
                f"That is no number with the decimal mark {self.layout.decimal!r}."
            )
        return numbers

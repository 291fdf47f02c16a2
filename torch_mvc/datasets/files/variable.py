"""What the readers return, and what they are told."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
Choice = str | int | bool | None
"""A name, a position, False for none, or None to go by what the file shows."""


@dataclass(frozen=True)
class Options:
    """The arguments of `load_views`."""

    labels: Choice
    samples: str | None
    id_column: Choice
    present: Choice
    missing: str | None
    ignore: Sequence[str | int]
    header: bool | None
    separator: str | None
    decimal: str | None
    empty_rows: str | None
    encoding: str
    ignored: set[str | int] = field(default_factory=set)  # those of `ignore` that were found


@dataclass(eq=False)
class Variable:
    """A named array, sparse matrix or list of them (a MATLAB cell)."""

    name: str
    value: Any
    file: Path
    role: Literal["view", "labels", "annotation"] | None = None  # where the reader can tell
    # Samples are in rows for certain, by the format's custom, or not at all as a rule.
    rows_are_samples: Literal["yes", "usually", "unknown"] = "usually"
    ids: np.ndarray | None = None  # one for each row
    columns: list[str] | None = None
    empty_rows: np.ndarray | None = None  # of a table: those with separators alone

    def __str__(self) -> str:
        return self.file.name if self.name == self.file.stem else f"{self.name} in {self.file.name}"

    def answers_to(self, name: object) -> bool:
        stem, own = self.file.stem, self.name
        names = {own, own.rpartition(".")[2], f"{stem}.{own}", stem, self.file.name}
        return name in names or Path(str(name)) == self.file

    @property
    def is_table(self) -> bool:
        return self.file.suffix.lower() in TABLE_SUFFIXES

    @property
    def parts(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]


def is_matrix(value: Any) -> bool:
    return (
        not isinstance(value, list)
        and value.ndim == 2
        and min(value.shape) > 1
        and is_numeric(value)
    )


def is_vector(value: Any) -> bool:
    if isinstance(value, list) or not 0 < value.ndim <= 2:
        return False
    return max(value.shape) == np.prod(value.shape)


def is_numeric(value: Any) -> bool:
    return not isinstance(value, list) and value.dtype.kind in "biufc"


def is_binary(value: Any) -> bool:
    values = (value.data if scipy.sparse.issparse(value) else value).ravel("K")
    return all(np.isin(part, (0, 1)).all() for part in (values[:1000], values))


def is_whole(values: np.ndarray) -> bool:
    """Whether all the numbers that are not NaN are integers."""
    return values.dtype.kind != "f" or not (values > np.floor(values)).any()


def is_discrete(values: np.ndarray) -> bool:
    """Whether a vector could be classes: text or integers that repeat and are not all the same."""
    values = values[values == values]
    return is_whole(values) and 1 < len(np.unique(values)) <= len(values) / 2


def composed(texts: np.ndarray) -> list[str]:
    """One spelling for accented letters, which macOS stores in two parts."""
    return [unicodedata.normalize("NFC", text).strip() for text in texts.astype(str).tolist()]


def to_dense(value: Any) -> np.ndarray:
    return value.toarray() if scipy.sparse.issparse(value) else value


def shape_of(value: Any) -> str:
    return " x ".join(map(str, value.shape))


def with_nan_rows(matrix: Any, missing: np.ndarray) -> Any:
    """Mark rows as missing, in place if the type allows. In a sparse row, one NaN does that."""
    if not missing.any():
        return matrix
    matrix = matrix.astype(np.result_type(matrix.dtype, np.float32), copy=False)
    if not scipy.sparse.issparse(matrix):
        matrix[missing] = np.nan
        return matrix
    entries, rows = matrix.tocoo(), np.flatnonzero(missing)
    entries.data[missing[entries.row]] = 0
    marks = np.full(len(rows), np.nan, matrix.dtype), (rows, 0 * rows)
    return (entries + scipy.sparse.coo_array(marks, matrix.shape)).tocsr()

"""What the readers return."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.names import stem_of

Role = Literal["view", "id", "labels", "annotation", "mask", "unused"]
BLOCK = 2**16  # values that are tested at a time


@dataclass(eq=False)
class Variable:
    """A named array or sparse matrix: a variable of a file, a table's features, or one column."""

    name: str
    value: Any
    file: Path
    role: Role | None = None
    parent: str = ""  # the cell or table that it is part of
    # Samples are in rows for certain, by the format's custom, or not at all as a rule.
    rows_are_samples: Literal["yes", "usually", "unknown"] = "usually"
    ids: list[str] | None = None  # one for each row
    id_heading: str | None = None
    columns: list[str] | None = None
    categories: dict[int, list[str]] = field(default_factory=dict)  # of columns that hold codes
    is_table: bool = False  # whether it has the features of a table, which may lie either way
    empty_rows: np.ndarray | None = None  # of a table without ids: those with separators alone
    remarks: list[str] = field(default_factory=list)  # for the summary

    def __str__(self) -> str:
        is_whole_file = self.name in (stem_of(self.file), self.file.name)
        return self.file.name if is_whole_file else f"{self.name} in {self.file.name}"

    @property
    def base_name(self) -> str:
        """Its own name or its cell's, without that of a struct or modality."""
        return self.name.partition("{")[0].rpartition(".")[2].rpartition(":")[2]

    @property
    def aliases(self) -> list[str]:
        """All that an option may call it, its own name first."""
        stem, file = stem_of(self.file), self.file
        own = [self.name, self.base_name, f"{stem}.{self.name}", f"{self.parent}.{self.name}"]
        return [*own, self.parent, f"{stem}.{self.parent}", stem, file.name, str(file)]

    @property
    def is_in_cell(self) -> bool:
        return self.name.endswith("}")


def unused(name: str, file: Path) -> Variable:
    """Something that is not read, and only listed."""
    return Variable(name, np.empty(0), file, "unused")


def is_numeric(value: Any) -> bool:
    return value.dtype.kind in "biufc"


def is_matrix(value: Any) -> bool:
    return value.ndim == 2 and min(value.shape) > 1 and is_numeric(value)


def is_vector(value: Any) -> bool:
    return 0 < value.ndim <= 2 and max(value.shape) == np.prod(value.shape) > 0


def is_binary(value: Any) -> bool:
    return all(np.isin(part, (0, 1)).all() for part in _blocks(value))


def is_whole(value: Any) -> bool:
    """Whether all the numbers that are not NaN are integers."""
    if value.dtype.kind != "f":
        return True
    return not any((part > np.floor(part)).any() for part in _blocks(value))


def _blocks(value: Any) -> Iterator[np.ndarray]:
    """The stored values in parts, so that a test can stop early and copies no large matrix."""
    values = stored(value).ravel("K")
    return (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))


def is_discrete(values: np.ndarray) -> bool:
    """Whether a vector could be classes: text or integers that repeat and are not all the same."""
    values = values[values == values]
    return is_whole(values) and 1 < len(np.unique(values)) <= len(values) / 2


def stored(value: Any) -> np.ndarray:
    return value.data if scipy.sparse.issparse(value) else value


def to_dense(value: Any) -> np.ndarray:
    return value.toarray() if scipy.sparse.issparse(value) else value


def shapes_of(variables: list[Variable]) -> str:
    return ", ".join(f"{v} is {' x '.join(map(str, v.value.shape))}" for v in variables)

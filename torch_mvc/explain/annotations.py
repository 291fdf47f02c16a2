"""A table of annotations, and the kind of values in each of its columns."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from torch_mvc.datasets import Dataset
from torch_mvc.datasets.files.names import CLASS, DESIGN, ID, LABEL, is_called
from torch_mvc.errors import InputError
from torch_mvc.tabular.cells import as_categories, as_numbers, is_measurement

MAX_CODES = 10  # up to this many different numbers may be the names of categories
# Clinical tables write "[Not Available]" and the like for a missing value.
NOT_GIVEN = re.compile(r"\[?not (available|applicable|reported|evaluated)\]?", re.IGNORECASE)
BATCH = (
    r"(.+ )?(batch(es)?|plate|lane|flow ?cell|chip|slide|cent(er|re)|lab|laboratory|hospital"
    r"|platform|scanner|instrument|sequencer|operator|chemistry|(source|collection|study) site)"
    r"( (id|number|no|name|code|date|\d+))?"
    r"|(site|(seq |sequencing )?run|pool|library)( (id|number|no|name|code|date))?"
    r"|batch .+|batchid|orig ident"
)


class Annotation(NamedTuple):
    kind: Literal["numbers", "dates", "categories", "ids"]
    values: np.ndarray  # floats with NaN where one is missing. Categories are numbered.
    levels: tuple[str, ...] = ()  # the categories' names
    remark: str = ""


def as_table(table: Any) -> tuple[pd.DataFrame, pd.Index | None]:
    """A pandas table, and its index unless it was only made here."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return pd.DataFrame(table), table.index
    if isinstance(table, Dataset):
        frame = table.annotations
        if frame is None:
            frame = pd.DataFrame(index=range(table.n_samples))
        return frame, None if table.ids is None else pd.Index(table.ids)
    if hasattr(table, "obs_names"):
        return _all_obs(table), table.obs_names
    if not isinstance(table, Mapping):
        raise InputError(
            f"table must be a pandas table or a dict of columns, not {type(table).__name__}."
        )
    try:
        frame = pd.DataFrame(dict(table))
    except ValueError as error:
        raise InputError(f"The columns of table do not make a table: {error}.") from error
    has_index = any(isinstance(column, pd.Series) for column in table.values())
    return frame, frame.index if has_index else None


def column_of(table: pd.DataFrame, name: Hashable, purpose: str) -> pd.Series:
    if not isinstance(name, Hashable):
        raise InputError(f"Give the name of a column for {purpose}, not a {type(name).__name__}.")
    if (count := list(table.columns).count(name)) != 1:
        there = ", ".join(map(str, table.columns[:40])) or "none"
        fault = f"{count} columns" if count else "no column"
        raise InputError(
            f"The annotations have {fault} {name!r} for {purpose}. There are: {there}."
        )
    return table[name]


def batch_columns(table: pd.DataFrame, given: Any) -> list[Hashable]:
    """Those given, or else those whose names say how the samples were processed."""
    if given is None:
        return [name for name in table.columns if is_called(BATCH, _base_name(name))]
    if given is False:
        return []
    names = given if isinstance(given, list | tuple | pd.Index) else [given]
    return [column_of(table, name, "batch").name for name in names]


def read_annotation(column: pd.Series, is_batch: bool) -> Annotation:
    name, kind = _base_name(column.name), column.dtype.kind
    if kind in "mM":
        found = Annotation("dates", _in_order(column))
    elif kind in "iuf":
        found = Annotation("numbers", column.to_numpy(float, na_value=np.nan))
    else:
        found = _from_text(column)
    n_known = int(np.count_nonzero(~np.isnan(found.values)))
    if found.kind in ("numbers", "dates"):
        distinct = np.unique(found.values[~np.isnan(found.values)])
        # Whole numbers name categories if the column's name says so.
        is_class = len(distinct) <= MAX_CODES and is_called(
            f"{LABEL}|{DESIGN}|(.+ )?({CLASS})", name
        )
        is_code = is_batch or is_class or is_called(f"{ID}|donor|(.+ )?(cluster|type)", name)
        are_whole = found.kind == "numbers" and (distinct == distinct.round()).all()
        # A cluster may follow the middle one of a few days, which a test of ranks would miss.
        are_batches = is_batch and len(distinct) <= min(MAX_CODES, n_known / 2)
        if len(distinct) > 2 and not (is_code and are_whole) and not are_batches:
            return found
        found = _categories(as_texts(column), ~np.isnan(found.values))
    is_ids = len(found.levels) > 2 and len(found.levels) > max(n_known / 2, min(n_known - 1, 10))
    return found._replace(kind="ids") if is_ids else found


def as_texts(column: pd.Series) -> np.ndarray:
    """Each cell as text, which is empty if it is missing. Spellings of one category are merged."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # cells that hold lists
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    texts = ["" if NOT_GIVEN.fullmatch(text) else text for text in map(str, distinct)]
    return as_categories([*texts, ""])[codes]


def _all_obs(data: Any) -> pd.DataFrame:
    """The `obs` of AnnData or MuData, and its modalities' columns under names like "rna:batch"."""
    columns = {}
    for modality, each in getattr(data, "mod", {}).items():
        if each.obs_names.equals(data.obs_names) or each.obs_names.is_unique:
            for name, column in each.obs.reindex(data.obs_names).items():
                if name not in data.obs and f"{modality}:{name}" not in data.obs:
                    columns[f"{modality}:{name}"] = column
    return data.obs.assign(**columns)


def _base_name(name: Hashable) -> str:
    return str(name).rpartition(":")[2]  # MuData puts the modality before a colon


def _from_text(column: pd.Series) -> Annotation:
    texts = as_texts(column)
    found = _categories(texts, texts != "")
    levels = pd.Series(found.levels, dtype=object)
    if len(levels) and levels.str.fullmatch(r"\d{4}-\d\d-\d\d([ T].+)?").all():
        dates = pd.to_datetime(pd.Series(texts), format="ISO8601", errors="coerce", utc=True)
        return Annotation("dates", _in_order(dates))
    if column.dtype.name == "category" or not is_measurement(found.levels):
        return found
    numbers, unread = as_numbers(texts)
    are_codes = len(levels) <= MAX_CODES and not (numbers > np.floor(numbers)).any()
    holds_numbers = pd.api.types.infer_dtype(column) in ("integer", "floating")
    if (are_codes and not holds_numbers) or 2 * len(unread) > np.count_nonzero(texts != ""):
        return found
    remark = ""
    if len(unread):
        remark = f"Left out {len(unread)} cells that are no number, such as '{texts[unread[0]]}'."
    return Annotation("numbers", numbers, remark=remark)


def _categories(texts: np.ndarray, known: np.ndarray) -> Annotation:
    values = np.full(len(texts), np.nan)
    levels, values[known] = np.unique(texts[known], return_inverse=True)
    return Annotation("categories", values, tuple(levels.tolist()))


def _in_order(times: pd.Series) -> np.ndarray:
    return times.rank().to_numpy(float, na_value=np.nan)

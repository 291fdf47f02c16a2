"""Joining tables by their ids, which match if they are equal and not otherwise."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from torch_mvc.errors import InputError

MIN_OVERLAP = 0.25  # of the shorter list. Less is more often a mistake than an incomplete cohort.
Ids = Sequence[Hashable]


def join_ids(tables: Mapping[str, Ids], min_overlap: float = MIN_OVERLAP) -> list[Hashable]:
    """The ids of all the named tables, in order of first appearance."""
    first, *waiting = tables
    joined = dict.fromkeys(tables[first])
    while waiting:  # a table may share its samples with a later one only
        name = max(waiting, key=lambda name: overlap(tables[name], list(joined)))
        check_match(name, tables[name], first, list(joined), min_overlap)
        joined |= dict.fromkeys(tables[name])
        waiting.remove(name)
    return list(dict.fromkeys(each for ids in tables.values() for each in ids))


def overlap(first: Ids, second: Ids) -> float:
    """The share of the shorter list that the other has too."""
    return len(set(first) & set(second)) / min(len(first), len(second))


def check_unique(name: str, ids: Ids) -> None:
    if len(set(ids)) < len(ids):
        repeats = [(each, count) for each, count in Counter(ids).most_common(2) if count > 1]
        shown = " and ".join(f"{each!r} occurs {count} times" for each, count in repeats)
        raise InputError(f"The ids of {name} repeat: {shown}.")


def check_match(name: str, ids: Ids, other: str, others: Ids, min_overlap: float) -> None:
    """Refuse two lists that share few ids, or that spell some of them in two ways."""
    shared = set(ids) & set(others)
    own, theirs = ([each for each in side if each not in shared] for side in (ids, others))
    if overlap(ids, others) < min_overlap:
        fault = f"have {len(shared) or 'none'} in common"
    else:
        spelt = {_outline(each): each for each in theirs} if own else {}
        own = [each for each in own if _outline(each) in spelt]
        if not own:
            return
        fault, theirs = "differ in spelling", [spelt[_outline(each)] for each in own]
    raise InputError(
        f"The ids of {other} and {name} {fault}. The first has {', '.join(map(repr, theirs[:2]))}, "
        f"and the second {', '.join(map(repr, own[:2]))}."
    )


def take_rows(value: Any, ids: Ids, wanted: Ids) -> Any:
    """The rows of the `wanted` ids. One that `ids` lacks gets a row of NaN, or empty text."""
    if ids == wanted:
        return value
    row_of = {each: row for row, each in enumerate(ids)}
    rows = np.array([row_of.get(each, -1) for each in wanted])
    return blank_rows((value.tocsr() if scipy.sparse.issparse(value) else value)[rows], rows < 0)


def blank_rows(value: Any, missing: np.ndarray) -> Any:
    """Mark rows as missing, in place if the type allows. In a sparse row, one NaN does that."""
    if not missing.any():
        return value
    if value.dtype.kind in "SU":
        return np.where(missing, "", value)
    value = value.astype(np.result_type(value.dtype, np.float32), copy=False)
    if not scipy.sparse.issparse(value):
        value[missing] = np.nan
        return value
    entries, rows = value.tocoo(), np.flatnonzero(missing)
    entries.data[missing[entries.row]] = 0
    marks = np.full(len(rows), np.nan, value.dtype), (rows, 0 * rows)
    return (entries + scipy.sparse.coo_array(marks, value.shape)).tocsr()


def _outline(each: Hashable) -> tuple[str, ...]:
    """An id without its letter case, punctuation and leading zeros."""
    return tuple(part.lstrip("0") for part in re.findall(r"[^\W\d_]+|\d+", str(each).casefold()))

"""Masks of who has which view. The views come out with NaN in the rows that are missing."""

from typing import Any

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Variable, is_binary, is_numeric, is_vector, to_dense
from torch_mvc.errors import InputError
from torch_mvc.tabular.ids import blank_rows


def apply_mask_(views: list[Variable], others: list[Variable], options: Options) -> list[Variable]:
    """Find the mask among `others` and apply it. Returns the variables that it came from.

    Its 1s may mark the present or the missing: whichever leaves only blank rows missing.
    """
    shape, chosen = (views[0].value.shape[0], len(views)), options.present or options.missing
    if chosen:
        sources = [v for v in others if chosen in v.aliases]
        if (mask := _as_mask(sources, shape)) is None:
            raise InputError(f"{chosen} is not a mask of {shape[0]} samples by {shape[1]} views.")
        _blank_out_(views, mask if options.present else ~mask)
        return sources

    vectors = [v for v in others if v.role == "mask" and is_vector(v.value)]
    candidates = [[v] for v in others if v not in vectors] + [vectors]
    masks = [(each, _as_mask(each, shape)) for each in candidates if options.present is None]
    for sources, mask in masks:
        if mask is None or mask.all() or not mask.any():
            continue
        lacking = np.column_stack([missing_rows(v.value) for v in views])
        blank = lacking | np.column_stack([np.ravel((v.value != 0).sum(1)) == 0 for v in views])
        readings = [present for present in (mask, ~mask) if blank[~present].all()]
        if len(readings) == 1:
            _blank_out_(views, readings[0])
            return sources
        # Rows of NaN speak for themselves, and a cell of masks has the folds of an experiment.
        if not lacking.any() and not (sources[0].is_in_cell and len(sources) == 1):
            name = sources[0].parent or sources[0].name
            cause = f"{sources[0]} looks like a mask, but its rows hold data."
            raise options.refusal(cause, f"present={name}", f"missing={name}", "present=false")
    return []


def missing_rows(view: Any) -> np.ndarray:
    """Rows of NaN: all their entries, or in a sparse view all that are stored."""
    if scipy.sparse.issparse(view):
        if view.dtype.kind != "f" or not np.isnan(view.data.sum()):
            return np.zeros(view.shape[0], bool)
        entries = view.tocoo()
        rows, nan = np.arange(view.shape[0]), np.isnan(entries.data)
        return np.isin(rows, entries.row[nan]) & ~np.isin(rows, entries.row[~nan])
    missing = np.isnan(view[:, 0])
    missing[missing] = np.isnan(view[missing]).all(1)
    return missing


def _as_mask(sources: list[Variable], shape: tuple[int, int]) -> np.ndarray | None:
    """From one binary matrix, or from a binary vector or a list of samples for each view."""
    parts = [v.value for v in sources]
    if not all(map(is_numeric, parts)) or shape[1] == 1:
        return None
    if len(parts) == 1 and parts[0].shape in (shape, shape[::-1]) and is_binary(parts[0]):
        return to_dense(parts[0] if parts[0].shape == shape else parts[0].T) != 0
    if len(parts) != shape[1] or not all(map(is_vector, parts)):
        return None
    vectors = [to_dense(part).ravel() for part in parts]
    if all(len(vector) == shape[0] and is_binary(vector) for vector in vectors):
        return np.column_stack(vectors) != 0
    numbers = np.arange(1, shape[0] + 1)  # MATLAB counts from 1
    if sources[0].file.suffix == ".mat" and all(np.isin(each, numbers).all() for each in vectors):
        return np.column_stack([np.isin(numbers, vector) for vector in vectors])
    return None


def _blank_out_(views: list[Variable], present: np.ndarray) -> None:
    for view, has in zip(views, present.T, strict=True):
        view.value = blank_rows(view.value, ~has)

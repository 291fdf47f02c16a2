"""Masks of who has which view. The views come out with NaN in the rows that are missing."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.names import is_mask_name
from torch_mvc.datasets.files.roles import find
from torch_mvc.datasets.files.variable import (
    Options,
    Variable,
    is_binary,
    is_numeric,
    is_vector,
    is_whole,
    to_dense,
    with_nan_rows,
)
from torch_mvc.errors import InputError


def apply_mask_(views: list[Variable], others: list[Variable], options: Options) -> list[Variable]:
    """Find the mask among `others` and apply it. Returns the variables that were masks.

    Its 1s may mark the present or the missing: whichever leaves only blank rows missing.
    """
    if options.present is False:
        return []
    shape = views[0].value.shape[0], len(views)
    if chosen := options.present or options.missing:
        sources = find(others, chosen, "present" if options.present else "missing")
        if (mask := _as_mask(sources, shape)) is None:
            raise InputError(
                f"{sources[0]} is not a mask of {shape[0]} samples by {shape[1]} views."
            )
        _blank_out_(views, mask if options.present else ~mask)
        return sources

    for folds in (v for v in others if isinstance(v.value, list)):  # of an experiment
        for mask in (_as_mask([replace(folds, value=part)], shape) for part in folds.parts):
            if mask is not None and not mask.all() and _blank_rows(views)[~mask].all():
                _blank_out_(views, mask)
                return [folds]

    vectors = [v for v in others if is_mask_name(v.name) and is_vector(v.value)]
    used = []
    for sources in [*([v] for v in others if v not in vectors), vectors]:
        mask = _as_mask(sources, shape)
        if mask is None or mask.all() or not mask.any():
            continue
        blank = _blank_rows(views)
        readings = [present for present in (mask, ~mask) if blank[~present].all()]
        if len(readings) != 1 and any(missing_rows(view.value).any() for view in views):
            continue  # the views' own rows of NaN say who is missing
        if len(readings) != 1:
            name = sources[0].name
            raise InputError(
                f"{sources[0]} looks like a mask, but its rows hold data. Say what its 1s "
                f"mark with present={name} or missing={name}, or use present=false."
            )
        _blank_out_(views, readings[0])
        used += sources
    return used


def missing_rows(view: Any) -> np.ndarray:
    """Rows of NaN: all their entries, or in a sparse view all that are stored."""
    if scipy.sparse.issparse(view):
        if not np.isnan(view.data.sum()):
            return np.zeros(view.shape[0], bool)
        entries = view.tocoo()
        rows, nan = np.arange(view.shape[0]), np.isnan(entries.data)
        return np.isin(rows, entries.row[nan]) & ~np.isin(rows, entries.row[~nan])
    missing = np.isnan(view[:, 0])
    missing[missing] = np.isnan(view[missing]).all(1)
    return missing


def _as_mask(sources: list[Variable], shape: tuple[int, int]) -> np.ndarray | None:
    """From one binary matrix, or from a binary vector or a list of samples for each view."""
    parts = [part for source in sources for part in source.parts]
    if not all(map(is_numeric, parts)):
        return None
    if (
        len(parts) == 1
        and parts[0].shape in (shape, shape[::-1])
        and shape[1] > 1
        and is_binary(parts[0])
    ):
        return to_dense(parts[0] if parts[0].shape == shape else parts[0].T) != 0
    if (
        len(parts) != shape[1]
        or not all(map(is_vector, parts))
        or not is_mask_name(sources[0].name)
    ):
        return None
    vectors = [to_dense(part).ravel() for part in parts]
    if all(len(vector) == shape[0] and is_binary(vector) for vector in vectors):
        return np.column_stack(vectors) != 0
    if (
        all(is_whole(v) and v.min() >= 1 and v.max() <= shape[0] for v in vectors)
        and sources[0].file.suffix == ".mat"
    ):
        return np.column_stack([np.isin(np.arange(1, shape[0] + 1), vector) for vector in vectors])
    return None


def _blank_rows(views: list[Variable]) -> np.ndarray:
    """(samples, views), true for rows of NaN or zeros."""
    return np.column_stack(
        [missing_rows(v.value) | (np.ravel((v.value != 0).sum(1)) == 0) for v in views]
    )


def _blank_out_(views: list[Variable], present: np.ndarray) -> None:
    for view, has in zip(views, present.T, strict=True):
        view.value = with_nan_rows(view.value, ~has)

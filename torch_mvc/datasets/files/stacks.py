"""One matrix for each view, out of a cell, a stack of kernels or a stack of images."""

import re
from dataclasses import replace

import numpy as np

from torch_mvc.datasets.files.variable import Variable, is_numeric, shape_of
from torch_mvc.datasets.images import IMAGE_VIEW_NAMES, image_views
from torch_mvc.errors import InputError


def as_matrices(views: list[Variable]) -> list[Variable]:
    """A vector beside matrices is one feature. Vectors alone may just as well be one sample."""
    alone = len(views) > 1 and all(view.value.ndim == 1 for view in views)
    for view in views:
        if view.value.ndim == 1:
            view.value = view.value[None] if alone else view.value[:, None]
            view.rows_are_samples = "unknown" if alone else "yes"
    return views


def unstack(source: Variable, notes: list[str]) -> list[Variable]:
    value, name = source.value, source.name

    def in_rows(name: str, matrix: np.ndarray) -> Variable:
        return replace(source, name=name, value=matrix, rows_are_samples="yes")

    if isinstance(value, list):
        parts = (replace(source, name=f"{name}{{{i}}}", value=v) for i, v in enumerate(value, 1))
        return [view for part in parts for view in unstack(part, notes)]
    if not is_numeric(value) or 0 in value.shape or not value.ndim:
        raise InputError(
            f"{source} is {shape_of(value)} of {value.dtype}, not a matrix of numbers."
        )
    if value.ndim <= 2:
        return [replace(source)]
    if re.search("image|img|face", name.lower()) and source.rows_are_samples == "usually":
        return list(map(in_rows, IMAGE_VIEW_NAMES, image_views(value)))
    kernels = np.moveaxis(value, -1, 0) if value.shape[0] == value.shape[1] else value
    if all(
        K.shape == K.T.shape and K.ndim == 2 and np.allclose(K, K.T, atol=1e-5) for K in kernels
    ):
        notes.append(f"{name} holds kernels, so a sample's features are its similarities.")
        return [in_rows(f"{name}({i})", K) for i, K in enumerate(kernels, 1)]
    raise InputError(
        f"{source} is {shape_of(value)}, and neither a matrix nor a stack of symmetric kernels. "
        f"Save one matrix per view, or leave it out with ignore=[{name}]."
    )

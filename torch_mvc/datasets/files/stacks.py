"""One matrix for each view, out of a vector, a stack of kernels or a stack of images."""

import re
from dataclasses import replace

import numpy as np

from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Variable, is_numeric, shapes_of
from torch_mvc.datasets.images import IMAGE_VIEW_NAMES, image_views


def as_matrices(sources: list[Variable], options: Options) -> list[Variable]:
    views = [view for source in sources for view in _unstack(source, options)]
    # A vector beside matrices is one feature. Vectors alone may just as well be one sample.
    alone = len(views) > 1 and all(view.value.ndim == 1 and not view.ids for view in views)
    for view in views:
        if view.value.ndim == 1:
            view.value = view.value[None] if alone else view.value[:, None]
            view.rows_are_samples = "unknown" if alone else "yes"
    return views


def _unstack(source: Variable, options: Options) -> list[Variable]:
    value, name = source.value, source.name

    def in_rows(name: str, matrix: np.ndarray, remark: str) -> Variable:
        return replace(source, name=name, value=matrix, rows_are_samples="yes", remarks=[remark])

    if is_numeric(value) and 0 not in value.shape and value.ndim:
        if value.ndim <= 2:
            return [source]
        if re.search("image|img|face", name.lower()) and source.rows_are_samples == "usually":
            pairs = zip(IMAGE_VIEW_NAMES, image_views(value), strict=True)
            return [in_rows(*pair, f"computed from {name}") for pair in pairs]
        kernels = np.moveaxis(value, -1, 0) if value.shape[0] == value.shape[1] else value
        if all(
            K.ndim == 2 and K.shape == K.T.shape and np.allclose(K, K.T, atol=1e-5) for K in kernels
        ):
            remark = "a kernel, so a sample's features are its similarities"
            return [in_rows(f"{name}({i})", K, remark) for i, K in enumerate(kernels, 1)]
    cause = (
        f"{shapes_of([source])} of {value.dtype}: not a matrix of numbers or a stack of kernels."
    )
    raise options.refusal(cause, f"ignore=[{name}]")
